package ollama

import (
	"context"
	"sync"
	"time"

	"tendril/internal/llm"
)

// patience is how long a reply may keep people waiting before they are told why.
const patience = time.Second

// progress says what the model is doing until its text begins, each state once.
// All deltas go through it, so that stream is never called concurrently.
type progress struct {
	model  string
	cancel context.CancelFunc
	poller sync.WaitGroup

	mu     sync.Mutex
	stream func(llm.Delta)
	last   string
}

// watch starts reporting to stream, which may be nil.
func watch(ctx context.Context, model string, loaded func(context.Context) bool, stream func(llm.Delta)) *progress {
	p := &progress{model: model, stream: stream}
	ctx, p.cancel = context.WithCancel(ctx)
	p.poller.Go(func() {
		for ready := false; !ready; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(patience):
			}
			news := "loading " + model
			if ready = loaded(ctx); ready {
				news = "waiting for " + model
			}
			p.mu.Lock()
			if ctx.Err() == nil {
				p.send(llm.Delta{Progress: news})
			}
			p.mu.Unlock()
		}
	})
	return p
}

// pass hands on a delta that came from the model, which ends the wait.
func (p *progress) pass(delta llm.Delta) {
	p.cancel()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.send(delta)
}

func (p *progress) thinking() { p.pass(llm.Delta{Progress: p.model + " is thinking"}) }

// stop returns once stream will not be called again.
func (p *progress) stop() {
	p.cancel()
	p.poller.Wait()
}

func (p *progress) send(delta llm.Delta) {
	if p.stream != nil && (delta.Text != "" || delta.Progress != p.last) {
		p.last = delta.Progress
		p.stream(delta)
	}
}
