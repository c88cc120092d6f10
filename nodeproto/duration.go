package nodeproto

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var days = regexp.MustCompile(`^(\d{1,5}(?:\.\d+)?)d(.*)$`)

// ParseDuration reads a length of time as people write one: Go's units, days
// ("7d", "1d12h") and spaces. It refuses negative times, and bare numbers other
// than zero, which could mean any unit.
func ParseDuration(text string) (time.Duration, error) {
	compact := strings.ToLower(strings.Join(strings.Fields(text), ""))
	if m := days.FindStringSubmatch(compact); m != nil {
		count, _ := strconv.ParseFloat(m[1], 64)
		compact = strconv.FormatFloat(count*24, 'f', -1, 64) + "h" + m[2]
	}
	d, err := time.ParseDuration(compact)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%.40q is not a length of time: write it with a unit, as in 500ms, 10s, 5m, 2h or 7d", text)
	}
	return d, nil
}

// Duration is a length of time written as text, such as "500ms" or "10m".
type Duration time.Duration

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}
