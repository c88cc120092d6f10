// Package scalar converts between one raw value, as hardware gives or takes it,
// and a reading or level. Scaling is done in exact fractions, so that
// 21500 × 0.001 is 21.5 and nothing a hair away from it.
package scalar

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tendril/nodeproto"
)

// Options are the config's keys for one quantity.
type Options struct {
	Unit   string   `json:"unit"`
	Scale  *float64 `json:"scale"`
	Offset float64  `json:"offset"`
}

// Format is how one field's values are converted.
type Format struct {
	Type          nodeproto.FieldType
	scale, offset *big.Rat // nil if numbers pass unchanged
}

// Format checks o for a field of this kind, which is a number if it is empty.
func (o Options) Format(kind nodeproto.FieldType) (Format, error) {
	kind = cmp.Or(kind, nodeproto.Number)
	scale := *cmp.Or(o.Scale, new(1.0))
	switch {
	case kind != nodeproto.Number && kind != nodeproto.Boolean && kind != nodeproto.Text:
		return Format{}, fmt.Errorf("the type %.40q is not number, boolean or text", kind)
	case scale == 1 && o.Offset == 0:
		return Format{Type: kind}, nil
	case kind != nodeproto.Number:
		return Format{}, fmt.Errorf("scale and offset apply to numbers, and the type is %s", kind)
	case scale == 0:
		return Format{}, errors.New("the scale cannot be 0")
	}
	return Format{kind, decimal(scale), decimal(o.Offset)}, nil
}

// Decode reads UTF-8, or what a byte-order mark announces.
func Decode(content string) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	return text, err
}

// Parse returns the float64, bool or string that text stands for.
func (f Format) Parse(text string) (any, error) {
	switch f.Type {
	case nodeproto.Text:
		return text, nil
	case nodeproto.Boolean:
		return parseBoolean(text)
	}
	n, err := ParseNumber(text)
	if err != nil {
		return nil, err
	}
	return f.Value(n)
}

// Value scales a raw number.
func (f Format) Value(raw float64) (float64, error) {
	switch {
	case !finite(raw):
		return 0, fmt.Errorf("%v is not a reading", raw)
	case f.scale == nil:
		return raw, nil
	}
	exact := decimal(raw)
	return float(exact.Mul(exact, f.scale).Add(exact, f.offset))
}

// Raw undoes [Format.Value]. It does not round.
func (f Format) Raw(level nodeproto.Level) (float64, error) {
	n := float64(level)
	switch {
	case !finite(n):
		return 0, fmt.Errorf("%v is not a level", n)
	case f.Type == nodeproto.Boolean && n != 0:
		return 1, nil
	case f.scale == nil:
		return n, nil
	}
	exact := decimal(n)
	return float(exact.Sub(exact, f.offset).Quo(exact, f.scale))
}

// Print is [Format.Raw] as text.
func (f Format) Print(level nodeproto.Level) (string, error) {
	n, err := f.Raw(level)
	return strconv.FormatFloat(n, 'f', -1, 64), err
}

func parseBoolean(text string) (bool, error) {
	if text == "Y" || text == "N" { // the kernel's module parameters
		return text == "Y", nil
	}
	level, err := nodeproto.ParseLevel(text)
	return level != 0, err
}

// ParseNumber reads a finite decimal number, or 0x hex.
func ParseNumber(text string) (float64, error) {
	if hex, ok := strings.CutPrefix(text, "0x"); ok {
		if n, err := strconv.ParseUint(hex, 16, 64); err == nil {
			return float64(n), nil
		}
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !finite(n) {
		return 0, fmt.Errorf("%.40q is not a number", text)
	}
	return n, nil
}

// decimal is the finite number n as it was written, without its binary error.
func decimal(n float64) *big.Rat {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(n, 'g', -1, 64))
	return exact
}

func float(exact *big.Rat) (float64, error) {
	n, _ := exact.Float64()
	if !finite(n) {
		return 0, errors.New("the scaled number is out of range")
	}
	return n, nil
}

func finite(n float64) bool { return !math.IsNaN(n) && !math.IsInf(n, 0) }
