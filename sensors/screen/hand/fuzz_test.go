package hand

import (
	"slices"
	"strings"
	"testing"

	"tendril/internal/fuzztest"
)

func FuzzAKeyCanBeHeldWithAlt(f *testing.F) {
	fuzztest.Run(f, func(t *testing.T, text string) {
		key, err := parseKey(text)
		if err != nil {
			return
		}
		held, err := parseKey("alt+" + text)
		if err != nil || strings.ToLower(held.Name) != strings.ToLower(key.Name) || held.Held[0] != "Alt" || slices.Contains(held.Held[1:], "Alt") { //nolint:staticcheck // EqualFold keeps İ and i apart
			t.Errorf("%+v becomes %+v, %v", key, held, err)
		}
	}, "ctrl+shift+A", "Ctrl++", "alt+F4", "İ", "\xff")
}
