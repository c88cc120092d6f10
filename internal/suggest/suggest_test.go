package suggest_test

import (
	"slices"
	"testing"

	"tendril/internal/suggest"
)

func TestHint(t *testing.T) {
	few := []string{"camera", "file"}
	for _, c := range []struct {
		typed string
		known []string
		want  string
	}{
		{"CAMREA", few, `; did you mean "camera"?`},
		{"thermometer", few, "; choose from camera, file"},
		{"thermometer", slices.Repeat(few, 9), ""},
		{"", nil, ""},
	} {
		if got := suggest.Hint(c.typed, c.known); got != c.want {
			t.Errorf("Hint(%q, %v) = %q, want %q", c.typed, c.known, got, c.want)
		}
	}
}
