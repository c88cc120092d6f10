package nodeproto

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Level is a value for an output. Zero is off.
type Level float64

// ParseLevel reads a finite number, or on, off, true, false, yes or no.
func ParseLevel(text string) (Level, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	switch word {
	case "on", "true", "yes":
		return 1, nil
	case "off", "false", "no":
		return 0, nil
	}
	n, err := strconv.ParseFloat(word, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, fmt.Errorf("%.40q is not a number, on or off", text)
	}
	return Level(n), nil
}
