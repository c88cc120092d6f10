package file

import (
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

// format converts between a file's content and its value. Scaling is done in
// exact fractions, so that 21500 × 0.001 is 21.5 and nothing a hair away from it.
type format struct {
	kind          nodeproto.FieldType
	scale, offset *big.Rat // nil if numbers pass unchanged
}

func newFormat(kind nodeproto.FieldType, scale, offset float64) (format, error) {
	switch {
	case kind != nodeproto.Number && kind != nodeproto.Boolean && kind != nodeproto.Text:
		return format{}, fmt.Errorf("the type %.40q is not number, boolean or text", kind)
	case scale == 1 && offset == 0:
		return format{kind: kind}, nil
	case kind != nodeproto.Number:
		return format{}, fmt.Errorf("scale and offset apply to numbers, and the type is %s", kind)
	case scale == 0:
		return format{}, errors.New("the scale cannot be 0")
	}
	return format{kind, decimal(scale), decimal(offset)}, nil
}

func (f format) parse(content []byte) (any, error) {
	content, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	if err != nil {
		return nil, err
	}
	text := strings.Trim(string(content), " \t\r\n\x00") // device-tree strings end in NUL
	switch {
	case text == "":
		return nil, errors.New("the file is empty")
	case f.kind == nodeproto.Text:
		return text, nil
	case f.kind == nodeproto.Boolean:
		return parseBoolean(text)
	}
	n, err := parseNumber(text)
	if err != nil || f.scale == nil {
		return n, err
	}
	exact := decimal(n)
	return float(exact.Mul(exact, f.scale).Add(exact, f.offset))
}

func (f format) print(level nodeproto.Level) (text string, err error) {
	n := float64(level)
	switch {
	case !finite(n):
		err = fmt.Errorf("%v is not a level", n)
	case f.kind == nodeproto.Boolean && n != 0:
		n = 1
	case f.scale != nil:
		exact := decimal(n)
		n, err = float(exact.Sub(exact, f.offset).Quo(exact, f.scale))
	}
	return strconv.FormatFloat(n, 'f', -1, 64) + "\n", err
}

func parseBoolean(text string) (bool, error) {
	if text == "Y" || text == "N" { // the kernel's module parameters
		return text == "Y", nil
	}
	level, err := nodeproto.ParseLevel(text)
	return level != 0, err
}

func parseNumber(text string) (float64, error) {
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
