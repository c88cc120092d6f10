package alerttest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"tendril/hub/api"
	"tendril/simulations/rig"
)

type letter struct {
	ID, To, Title, Text string
	Media               []struct{ Data []byte }
}

// inbox is the far end of a webhook channel called hook.
type inbox struct {
	t       *testing.T
	config  string
	down    atomic.Bool
	refused atomic.Int32

	mu      sync.Mutex
	letters []letter
}

func newInbox(t *testing.T) *inbox {
	t.Parallel()
	in := &inbox{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var l letter
		if in.down.Load() || json.NewDecoder(r.Body).Decode(&l) != nil {
			in.refused.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		in.mu.Lock()
		defer in.mu.Unlock()
		in.letters = append(in.letters, l)
	}))
	t.Cleanup(server.Close)
	in.config = fmt.Sprintf("channels: [{id: hook, type: webhook, url: %q}]\n", server.URL)
	return in
}

// with returns the letters that have some words in their title or text.
func (in *inbox) with(words string) []letter {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(in.letters), func(l letter) bool { return !strings.Contains(l.Title+"\n"+l.Text, words) })
}

func (in *inbox) await(words string) letter {
	in.t.Helper()
	rig.Await(in.t, "a letter that says "+words, func() bool { return len(in.with(words)) > 0 })
	return in.with(words)[0]
}

func (in *inbox) once(words string) {
	in.t.Helper()
	if got := in.with(words); len(got) != 1 {
		in.t.Errorf("%d letters say %q: %+v", len(got), words, got)
	}
}

// awaitDelivered waits until the hub has no letter left that a crash would make it send again.
func awaitDelivered(t *testing.T, hub *rig.Hub) {
	t.Helper()
	rig.Await(t, "the queue to empty", func() bool { return len(rig.Do(hub, api.ListDeliveries, api.None{})) == 0 })
}
