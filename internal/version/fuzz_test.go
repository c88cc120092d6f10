package version

import (
	"strings"
	"testing"

	"tendril/internal/fuzztest"
)

func FuzzVersionsHaveOneOrder(f *testing.F) {
	fuzztest.Run(f, func(t *testing.T, input string) {
		a, rest, _ := strings.Cut(input, " ")
		b, c, _ := strings.Cut(rest, " ")
		if Compare(a, b) != -Compare(b, a) || Compare(a, b) <= 0 && Compare(b, c) <= 0 && Compare(a, c) > 0 {
			t.Errorf("the comparisons give %d, %d and %d", Compare(a, b), Compare(b, c), Compare(a, c))
		}
	}, "1.2.0-rc.1 v1.2.0 1.2.0-3-gabc1234-dirty", "1234567 dev 0.0.0-447-gd557937")
}
