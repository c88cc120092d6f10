package scalar

import (
	"math"
	"testing"

	"tendril/internal/fuzztest"
	"tendril/nodeproto"
)

func FuzzWhatIsReadCanBeWritten(f *testing.F) {
	fuzztest.Run(f, func(t *testing.T, text string) {
		format, _ := Options{Scale: new(0.001)}.Format(nodeproto.Number)
		value, err := format.Parse(text)
		if err != nil {
			return
		}
		raw, _ := ParseNumber(text)
		if raw != math.Trunc(raw) || math.Abs(raw) > 1e14 {
			return // only whole numbers, as registers hold, are sure to come back exactly
		}
		if again, err := format.Raw(nodeproto.Level(value.(float64))); again != raw || err != nil {
			t.Errorf("%v is read as %v, and written as %v, %v", raw, value, again, err)
		}
	}, "21500", "-0x1p-2", "0xffff", "1e308", "inf")
}
