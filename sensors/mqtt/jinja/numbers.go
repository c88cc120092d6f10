package jinja

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

func numberFilters() map[string]operation {
	return map[string]operation{
		"int":       toInt,
		"bool":      toBool,
		"is_number": func(c call) (any, error) { _, err := toNumber(c.in); return err == nil, nil },
		"float":     onNumber(0, func(_ call, n float64) any { return n }),
		"round":     onNumber(2, round),
		"sqrt":      onNumber(0, func(_ call, n float64) any { return math.Sqrt(n) }),
		"multiply":  onNumber(1, func(c call, n float64) any { return n * c.First().Float() }),
		"add":       onNumber(1, func(c call, n float64) any { return n + c.First().Float() }),
		"clamp": onNumber(2, func(c call, n float64) any {
			return min(max(n, c.First().Float()), orValue(c.arg(1, "max_value"), n).Float())
		}),
		"abs": onNumber(0, func(c call, n float64) any {
			if c.in.isInteger() {
				return integer(math.Abs(n))
			}
			return math.Abs(n)
		}),
		"log": onNumber(1, func(c call, n float64) any {
			if base := c.arg(0, "base"); base != nil {
				return math.Log(n) / math.Log(base.Float())
			}
			return math.Log(n)
		}),
		"bitwise_and": onNumber(1, func(c call, n float64) any { return int(n) & c.First().Integer() }),
		"bitwise_or":  onNumber(1, func(c call, n float64) any { return int(n) | c.First().Integer() }),
		"bitwise_xor": onNumber(1, func(c call, n float64) any { return int(n) ^ c.First().Integer() }),
	}
}

func toNumber(v *object) (float64, error) {
	if n, ok := numeric(v); ok {
		return n, nil
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(v.String()), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, fmt.Errorf("%.40q is not a number", v.String())
	}
	return n, nil
}

// onNumber makes a filter of numbers, whose default is the argument at that place.
func onNumber(fallback int, apply func(call, float64) any) operation {
	return func(c call) (any, error) {
		n, err := toNumber(c.in)
		if err != nil {
			return c.orDefault(fallback, err)
		}
		return apply(c, n), nil
	}
}

// round gives an int when there are no decimals, as Home Assistant's does.
func round(c call, n float64) any {
	decimals, method := 0, ""
	if arg := c.arg(0, "precision"); arg != nil {
		decimals = min(arg.Integer(), 20)
	}
	if arg := c.arg(1, "method"); arg != nil {
		method = arg.String()
	}
	switch scale := math.Pow10(decimals); {
	case method == "ceil":
		n = math.Ceil(n*scale) / scale
	case method == "floor":
		n = math.Floor(n*scale) / scale
	case method == "half":
		n = math.RoundToEven(n*2) / 2
	case decimals < 0:
		n = math.RoundToEven(n*scale) / scale
	default:
		n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'f', decimals, 64), 64)
	}
	if decimals == 0 {
		return integer(math.Trunc(n))
	}
	return n
}

func toInt(c call) (any, error) {
	if c.in.isInteger() { // a float cannot hold them all
		return c.in, nil
	}
	if base := c.arg(1, "base"); base != nil && c.in.isString() {
		digits := strings.ToLower(strings.TrimSpace(c.in.String()))
		digits = strings.TrimPrefix(digits, map[int]string{2: "0b", 8: "0o", 16: "0x"}[base.Integer()])
		if n, err := strconv.ParseInt(digits, base.Integer(), 64); err == nil {
			return integer(float64(n)), nil
		}
	}
	return onNumber(0, func(_ call, n float64) any { return integer(math.Trunc(n)) })(c)
}

func toBool(c call) (any, error) {
	if n, ok := numeric(c.in); ok {
		return n != 0, nil
	}
	switch strings.ToLower(strings.TrimSpace(c.in.String())) {
	case "1", "true", "yes", "on", "enable":
		return true, nil
	case "0", "false", "no", "off", "disable":
		return false, nil
	}
	return c.orDefault(0, fmt.Errorf("%.40q is neither true nor false", c.in.String()))
}
