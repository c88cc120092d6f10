package live

import (
	"reflect"
	"strings"
	"time"

	"tendril/hub/fleet"
	"tendril/hub/history"
	"tendril/internal/rule"
	"tendril/nodeproto"
)

// settle is how long a node must send no backlog before it is taken to have none.
const settle = 3 * time.Second

// source is a node whose readings the rules use.
//
// A node that connects is behind: what it sends first is the past. Its samples
// are only noted until one is timely, or until it falls silent, as a device that
// reports only changes does. Then the rules get the latest value of each reading.
type source struct {
	manifest *nodeproto.Manifest
	since    time.Time           // when its present link began; zero while offline
	readings map[string]*reading // by DEVICE.FIELD
	behind   *time.Timer         // nil once it has caught up
	lag      time.Duration       // of its last sample
}

type reading struct {
	name   string // as the rules call it
	fresh  time.Duration
	latest history.Sample
}

func age(sample history.Sample) time.Duration { return Age(sample.Time, sample.Estimated) }

func newSource(node fleet.Node) *source { return &source{manifest: node.Manifest} }

func (s *source) online() bool { return !s.since.IsZero() }

// track keeps the readings among used that are this node's.
func (s *source) track(prefix string, used map[string]rule.Field) {
	before := s.readings
	s.readings = map[string]*reading{}
	for name, field := range used {
		if own, ok := strings.CutPrefix(name, prefix); ok {
			s.readings[own] = &reading{name: name, fresh: field.Fresh}
			if old := before[own]; old != nil {
				s.readings[own].latest = old.latest
			}
		}
	}
}

func (s *source) note(samples []history.Sample) {
	for _, sample := range samples {
		if r := s.readings[sample.Name]; r != nil {
			r.latest = sample
		}
	}
}

func (s *source) stopWaiting() {
	if s.behind != nil {
		s.behind.Stop()
		s.behind = nil
	}
}

// Recall notes the values that nodes reported before the hub started, which
// they may not repeat for days. It reads the store, so no callback may call it.
func (e *Engine) Recall() {
	for node, s := range e.sources {
		s.note(e.History.Latest(node))
	}
}

// NodeChanged follows [fleet.Fleet.Watch]. The readings of a node that has not
// connected since the hub started are awaited for a while, and not lost at once.
func (e *Engine) NodeChanged(name string) {
	s := e.sources[name]
	if s == nil && !e.mentions(name) {
		return
	}
	node, _ := e.Fleet.Get(name) // one that was removed is offline
	if Described(node) && (s == nil || !reflect.DeepEqual(s.manifest.Devices, node.Manifest.Devices)) {
		if s == nil {
			s = newSource(node)
			e.sources[name] = s
		}
		s.manifest = node.Manifest
		e.compile()
		e.load()
	}
	switch {
	case s == nil:
	case node.Online && !node.Since.Equal(s.since):
		s.since, s.lag = node.Since, 0
		e.fallBehind(s)
	case !node.Online && s.online():
		s.since = time.Time{}
		s.stopWaiting()
		var lost []rule.Reading
		for _, r := range s.readings {
			lost = append(lost, rule.Reading{Name: r.name})
		}
		e.feed(nil, lost)
	}
}

// Samples follows [history.Store.OnSamples].
func (e *Engine) Samples(node string, samples []history.Sample) {
	s := e.sources[node]
	if s == nil || len(samples) == 0 {
		return
	}
	s.note(samples)
	s.lag = age(samples[len(samples)-1])
	switch {
	case !s.online():
	case s.lag > Late:
		e.fallBehind(s)
	case s.behind != nil || age(samples[0]) > Late:
		e.catchUp(s)
	default:
		e.play(node, s, samples)
	}
}

// play feeds samples one by one, and together where one device made them together.
func (e *Engine) play(node string, s *source, samples []history.Sample) {
	var together []rule.Reading
	var cause *rule.Cause
	for i, sample := range samples {
		if r := s.readings[sample.Name]; r != nil {
			together = append(together, rule.Reading{Name: r.name, Value: sample.Value})
			if cause == nil && e.Cause != nil {
				cause = e.Cause(node, sample.Name, sample.Value)
			}
		}
		if i+1 == len(samples) || !madeTogether(sample, samples[i+1]) {
			e.feed(cause, together)
			together, cause = together[:0], nil
		}
	}
}

func madeTogether(a, b history.Sample) bool {
	device := a.Name[:strings.LastIndexByte(a.Name, '.')+1]
	return a.Time.Equal(b.Time) && a.Name != b.Name && strings.HasPrefix(b.Name, device)
}

func (e *Engine) fallBehind(s *source) {
	s.stopWaiting()
	var timer *time.Timer
	timer = time.AfterFunc(settle, func() {
		e.Lock.Lock()
		defer e.Lock.Unlock()
		if s.behind == timer {
			s.lag = 0
			e.catchUp(s)
		}
	})
	s.behind = timer
}

func (e *Engine) catchUp(s *source) {
	s.stopWaiting()
	var present []rule.Reading
	for _, r := range s.readings {
		if r.latest.Name != "" && (r.fresh == 0 || age(r.latest) <= r.fresh-Late) {
			present = append(present, rule.Reading{Name: r.name, Value: r.latest.Value})
		}
	}
	e.feed(nil, present)
}

func (e *Engine) feed(cause *rule.Cause, readings []rule.Reading) {
	if len(readings) > 0 {
		e.step(func(now rule.Moment) []rule.Effect { return e.engine.Sample(now, cause, readings...) })
	}
}
