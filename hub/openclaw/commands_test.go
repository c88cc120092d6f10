package openclaw

import (
	"testing"

	"tendril/nodeproto"
)

// One rule must mean the same for an edge, a phone and a stock node.
func TestStandardCommandsKeepTheirTiers(t *testing.T) {
	standard := map[string]*nodeproto.Spec{}
	for _, spec := range nodeproto.Standard() {
		standard[spec.Name] = spec
	}
	for _, got := range catalogue {
		if want := standard[got.Name]; want != nil && (got.Tier != want.Tier || got.Changes != want.Changes || got.Like != want.Like) {
			t.Errorf("%s is %+v, but the standard one is %+v", got.Name, got, want)
		}
	}
}
