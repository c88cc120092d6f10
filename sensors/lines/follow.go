package lines

import (
	"fmt"
	"time"

	"tendril/sensors"
)

// Follow reports to sink after each good line that source gives, and whenever a
// value lapses. It returns when source does, and forgets all values.
func (g *Gauge) Follow(sink sensors.Sink, source func(each func(line string)) error) error {
	var lapse *time.Timer // guarded by g.mu, and nil once source has ended
	report := func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if lapse == nil {
			return
		}
		values, next := g.current()
		if len(values) > 0 {
			lapse.Reset(next)
		} else {
			g.faults.Report("no field", fmt.Errorf("no value is newer than %v (silence)", g.layout.Silence))
		}
		sink.Report(values)
	}
	g.mu.Lock()
	lapse = time.AfterFunc(g.layout.Silence, report)
	g.mu.Unlock()
	defer func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		lapse.Stop()
		lapse, g.mismatch = nil, nil
		clear(g.latest)
	}()
	return source(func(line string) {
		if g.Take(line) {
			report()
		}
	})
}
