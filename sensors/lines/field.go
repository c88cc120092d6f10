package lines

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"tendril/internal/lazy"
	"tendril/nodeproto"
	"tendril/sensors/scalar"
)

// Quantity is the config's keys for one value.
type Quantity struct {
	Type nodeproto.FieldType `json:"type"`
	scalar.Options
	// Suffix is what is printed after the number, where that is not its unit.
	Suffix string `json:"suffix"`
}

// Field is one entry under "fields".
type Field struct {
	Name string `json:"name"`
	// Column counts from 1, and Key is a path in JSON.
	Column int    `json:"column"`
	Key    string `json:"key"`
	Quantity
}

type field struct {
	Field
	format scalar.Format
}

func newField(f Field, position int, format string) (field, error) {
	switch {
	case f.Column != 0 && format != "csv":
		return field{}, errors.New("a column needs format: csv")
	case f.Column < 0:
		return field{}, errors.New("columns count from 1")
	case f.Key != "" && format != "json":
		return field{}, errors.New("a key needs format: json")
	}
	f.Column, f.Key, f.Suffix = cmp.Or(f.Column, position), cmp.Or(f.Key, f.Name), cmp.Or(f.Suffix, f.Unit)
	conversion, err := f.Format(f.Type)
	return field{f, conversion}, err
}

// errNoReading is the instrument's own word that it has no value.
var errNoReading = errors.New("the instrument is out of range or has no reading")

// measurement is a sign, a number and the rest. Balances pad after the sign.
var measurement = lazy.Regexp(`^([+-]?) *(0x[[:xdigit:]]+|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*(.*)$`)

var anyUnit = lazy.Regexp(`^[\pL°%][\pL°%/²³]*$`)

func (f field) parse(text, decimal string) (any, error) {
	switch {
	case f.format.Type == nodeproto.Number:
		return f.number(text, decimal)
	case len(text) > nodeproto.MaxText || !utf8.ValidString(text):
		return nil, fmt.Errorf("it is not UTF-8 of %d bytes at most", nodeproto.MaxText)
	default:
		return f.format.Parse(text)
	}
}

func (f field) number(text, decimal string) (float64, error) {
	if slices.Contains([]string{"nan", "inf", "infinity", "ovf", "ol"}, strings.ToLower(strings.TrimLeft(text, "+-"))) {
		return 0, errNoReading
	}
	pointed := text
	if decimal == "," { // a point then groups thousands, or is a mistake; either way it must not parse
		pointed = strings.NewReplacer(",", ".", ".", ",").Replace(text)
	}
	parts := measurement().FindStringSubmatch(pointed)
	if parts == nil {
		return 0, fmt.Errorf("%.40q is not a number", text)
	} else if err := f.checkSuffix(parts[3]); err != nil {
		return 0, fmt.Errorf("%.40q %w", text, err)
	}
	n, err := scalar.ParseNumber(parts[1] + parts[2])
	if err != nil {
		return 0, err
	} else if size := math.Abs(n); size >= 9.89e37 && size <= 9.92e37 { // SCPI's infinity and NaN, however rounded
		return 0, errNoReading
	}
	return f.format.Value(n)
}

// checkSuffix keeps 12 mV from being read as 12 V when a meter changes range.
func (f field) checkSuffix(suffix string) error {
	switch {
	case suffix == "" || strings.TrimPrefix(suffix, "°") == strings.TrimPrefix(f.Suffix, "°"):
		return nil
	case !anyUnit().MatchString(suffix):
		return errors.New("is not one number; see the options format, decimal and suffix")
	case f.Suffix != "":
		return fmt.Errorf("is not in %s; if that is as it should be, set suffix: %q", f.Suffix, suffix)
	default:
		return nil
	}
}
