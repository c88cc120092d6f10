package words

import (
	"testing"

	"tendril/internal/fuzztest"
)

func FuzzATextIsFoundByItself(f *testing.F) {
	fuzztest.Run(f, func(t *testing.T, text string) {
		held := map[string]bool{}
		new(Scanner).Scan(text, func(term []byte) { held[string(term)] = true })
		for _, term := range Query(text) {
			if !held[term.Text] {
				t.Errorf("it is looked for by %q, which is not among %v", term.Text, held)
			}
		}
	}, "Zoë's ERR_CONN-42 readHTTPBody 1,000.5", "日本語のｶﾒﾗ", "the 🔑")
}
