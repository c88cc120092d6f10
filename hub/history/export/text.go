package export

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"tendril/hub/history"
)

// number writes v in full, with an exponent only where digits would run on.
func number(v float64) string {
	if size := math.Abs(v); size >= 1e21 || size > 0 && size < 1e-9 {
		return strconv.FormatFloat(v, 'e', -1, 64)
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}

// Short writes v to three decimals, or to three digits if it is smaller than one.
func Short(v float64) string {
	verb := byte('f')
	if math.Abs(v) < 1 {
		verb = 'g'
	}
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, verb, 3, 64), 64)
	return number(v)
}

// Quantity is a value with its unit. Text is quoted, so that a device's words
// stay on one line and cannot pass for anything else.
func Quantity(value any, unit string) string {
	switch v := value.(type) {
	case nil:
		return "(unavailable)"
	case string:
		return strconv.Quote(v)
	case float64:
		return strings.Join(append([]string{Short(v)}, strings.Fields(unit)...), " ")
	}
	return fmt.Sprint(value)
}

// Describe is a point's value, and for a bucket its range and count.
func Describe(p history.Point) string {
	text := Quantity(p.Value, p.Unit)
	if p.Min != nil && p.Max != nil {
		text += fmt.Sprintf("  min %s  max %s", Short(*p.Min), Short(*p.Max))
	}
	if p.Count > 0 {
		text += fmt.Sprintf("  n=%d", p.Count)
	}
	return text
}
