package system

import (
	"context"
	"math"
	"sync"
	"time"

	"tendril/internal/config"
	"tendril/nodeproto"
	"tendril/sensors"
)

// minSpan is the shortest time over which the processor's use means anything.
const minSpan = 100 * time.Millisecond

type sensor struct {
	path string

	sampling sync.Mutex
	last     ticks
	lastAt   time.Time
}

// ticks is the processors' time since boot, in a unit of the system's choosing.
type ticks struct{ idle, total float64 }

// Open makes a [sensors.Sensor] with the fields cpu, memory, disk and load.
func Open(c sensors.Config) (sensors.Device, error) {
	options := struct {
		Path string `json:"path"`
	}{}
	if err := c.Decode(&options); err != nil {
		return nil, err
	}
	if options.Path == "" {
		return &sensor{path: "/"}, nil
	}
	return &sensor{path: config.Path(c.Dir, options.Path)}, nil
}

func (s *sensor) Fields() []nodeproto.Field {
	return []nodeproto.Field{
		{Name: "cpu", Type: nodeproto.Number, Unit: "%"},
		{Name: "memory", Type: nodeproto.Number, Unit: "%"},
		{Name: "disk", Type: nodeproto.Number, Unit: "%"},
		{Name: "load", Type: nodeproto.Number},
	}
}

func (s *sensor) Close() error { return nil }

func (s *sensor) Read(ctx context.Context) (sensors.Values, error) {
	values := sensors.Values{}
	if busy, ok := s.cpu(ctx); ok {
		values["cpu"] = busy
	}
	if amount, ok := memory(); ok {
		values["memory"] = percent(float64(amount.UsedBytes), float64(amount.TotalBytes))
	}
	if amount, ok := storage(s.path); ok {
		values["disk"] = percent(float64(amount.UsedBytes), float64(amount.TotalBytes))
	}
	if averages, ok := load(); ok {
		values["load"] = averages[0]
	}
	return values, ctx.Err()
}

// cpu is the use since the last read. It waits until that is minSpan ago.
func (s *sensor) cpu(ctx context.Context) (busy float64, ok bool) {
	s.sampling.Lock()
	defer s.sampling.Unlock()
	if s.lastAt.IsZero() && !s.sample() {
		return 0, false
	}
	select {
	case <-time.After(minSpan - time.Since(s.lastAt)):
	case <-ctx.Done():
		return 0, false
	}
	before := s.last
	if !s.sample() || s.last.total <= before.total {
		return 0, false
	}
	total := s.last.total - before.total
	return percent(total-(s.last.idle-before.idle), total), true
}

func (s *sensor) sample() bool {
	now, ok := cpuTicks()
	if ok {
		s.last, s.lastAt = now, time.Now()
	}
	return ok
}

func percent(part, whole float64) float64 {
	return min(max(math.Round(part/whole*1000)/10, 0), 100)
}
