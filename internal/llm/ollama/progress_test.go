package ollama

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"tendril/internal/llm"
)

func TestProgressNamesEachWaitOnce(t *testing.T) {
	const loadTime = 30 * time.Second
	answer := llm.Delta{Text: "Hi"}
	for wait, want := range map[time.Duration][]llm.Delta{
		patience / 2: {answer},
		loadTime / 2: {{Progress: "loading m"}, answer},
		loadTime * 2: {{Progress: "loading m"}, {Progress: "waiting for m"}, answer},
	} {
		synctest.Test(t, func(t *testing.T) {
			var got []llm.Delta
			start := time.Now()
			loaded := func(context.Context) bool { return time.Since(start) > loadTime }
			p := watch(t.Context(), "m", loaded, func(d llm.Delta) { got = append(got, d) })
			time.Sleep(wait)
			p.pass(answer)
			time.Sleep(time.Hour)
			p.stop()
			if !slices.Equal(got, want) {
				t.Errorf("after %v: got %+v, want %+v", wait, got, want)
			}
		})
	}
}
