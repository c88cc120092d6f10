package gpu

import (
	"strings"
	"testing"

	"tendril/internal/fuzztest"
)

func FuzzNvidia(f *testing.F) {
	fuzztest.Run(f, func(t *testing.T, output string) {
		for _, card := range parseNvidia(output) {
			if card.Name == "" || strings.Contains(card.Name, "\n") || !strings.Contains(output, card.Name) {
				t.Errorf("a card is named %q", card.Name)
			}
		}
	}, "24564, 23000, A card, Ti\r\n[N/A], [N/A], Another\nNo devices were found")
}
