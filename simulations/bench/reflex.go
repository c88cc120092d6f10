package bench

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"tendril/edge"
	"tendril/edge/clock"
	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/simulations/bench/contender"
	"tendril/simulations/bench/report"
	"tendril/simulations/rig"
)

const thermostat = `
devices:
  - {id: temp, driver: thermometer}
  - {id: fan, driver: fan, writable: true, safe: 0}
reflexes:
  - id: too-hot
    when: temp.value > 30
    do: [{command: output.set, args: {device: fan, value: 1}}]
    undo: [{command: output.set, args: {device: fan, value: 0}}]
`

// write is the setting of an output.
type write struct {
	level nodeproto.Level
	at    time.Time
	// inside is how long the rule took, if it timed itself.
	inside time.Duration
}

func reflexLatency(l *lab) []report.Row {
	broker := contender.StartMosquitto(l)
	contender.StartNodeRED(l, broker)
	writes := make(chan write, 1)
	client := broker.Connect("device", func(payload []byte) {
		w := write{level: -1, at: time.Now()}
		_, _ = fmt.Sscan(string(payload), &w.level, &w.inside) // only the timed flow sends both
		writes <- w
	})
	broker.Await(client.Subscribe(contender.FanLevels, 0, nil))
	flow := func(how, topic string) loop {
		return loop{contender.NodeRED + how, func(degrees int) func() {
			payload := []byte(strconv.Itoa(degrees))
			return func() { client.Publish(topic, 0, false, payload) }
		}, writes}
	}
	p99 := latencies(l, startThermostat(l), flow(" over "+contender.Mosquitto, contender.PlainTemperature), flow(" in process", contender.TimedTemperature))
	ours, overBroker, inProcess := p99[0], p99[1], p99[2]

	const what = "From a reading to the output, p99"
	return []report.Row{
		{What: what, Unit: report.Seconds, Target: fractionOf(overBroker.Who, 10), Figures: []report.Figure{ours, overBroker}},
		{What: what, Unit: report.Seconds, Target: report.Target{Bound: 0.001, Relation: report.Under}, Figures: []report.Figure{ours, inProcess}},
	}
}

// loop is a rule, as its sensor and its output see it.
type loop struct {
	who string
	// sample takes one in hand, and returns how to pass it to the rule.
	sample func(degrees int) (pass func())
	writes <-chan write
}

// latencies has the rules take turns. A shared machine's stalls come in spells of
// seconds and decide a p99, so all must meet the same ones.
func latencies(l *lab, rules ...loop) (p99 []report.Figure) {
	const turns, samples = 20, 200
	times := make([][]time.Duration, len(rules))
	l.settle()
	for turn := range turns {
		warmUp := 20
		if turn == 0 {
			warmUp = 500
		}
		for i, rule := range rules {
			times[i] = append(times[i], repeat(warmUp, samples, func(n int) time.Duration { return rule.cross(l, (n+1)%2) })...)
		}
	}
	for i, rule := range rules {
		p99 = append(p99, report.Figure{Who: rule.who, Value: report.Percentile(times[i], 99)})
	}
	return p99
}

// cross times one sample, which must switch the output to level.
func (rule loop) cross(l *lab, level int) time.Duration {
	time.Sleep(2 * time.Millisecond)
	pass := rule.sample(25 + 10*level)
	began := time.Now()
	pass()
	w := receive(l, rule.writes, rule.who+" to set the fan")
	if w.level != nodeproto.Level(level) {
		l.Fatalf("%s set the fan to %v, not %d", rule.who, w.level, level)
	}
	return cmp.Or(w.inside, w.at.Sub(began))
}

// startThermostat runs the edge in this process, where its drivers can read the
// clock. It records and uploads to a real hub meanwhile.
func startThermostat(l *lab) loop {
	hub := l.hub().Rig
	node := rig.NewEdge(l, "thermostat", l.TempDir(), thermostat)
	node.Join(hub)
	sinks, writes := make(chan sensors.Sink, 1), make(chan write, 1)
	open := func(device sensors.Device) sensors.Opener {
		return func(config sensors.Config) (sensors.Device, error) { return device, config.Decode(&struct{}{}) }
	}
	ended := make(chan error)
	go func() {
		ended <- edge.Run(l.Context(), edge.Options{
			Home: node.Home, SystemClock: clock.Kernel, Log: slog.New(slog.DiscardHandler),
			Drivers: map[string]sensors.Opener{"thermometer": open(thermometer(sinks)), "fan": open(fan(writes))},
		})
	}()
	l.Cleanup(func() { rig.Check(l, <-ended) })
	receive(l, writes, "the fan's safe state")
	sink := receive(l, sinks, "the thermometer to be watched")
	hub.AwaitOnline(node.Name, true)
	return loop{contender.Tendril, func(degrees int) func() {
		values := sensors.Values{"value": float64(degrees)}
		return func() { sink.Report(values) }
	}, writes}
}

// thermometer hands its sink to whoever makes the samples.
type thermometer chan<- sensors.Sink

func (thermometer) Close() error { return nil }

func (thermometer) Fields() []nodeproto.Field {
	return []nodeproto.Field{{Name: "value", Type: nodeproto.Number}}
}

func (t thermometer) Watch(ctx context.Context, sink sensors.Sink) error {
	t <- sink
	<-ctx.Done()
	return nil
}

// fan tells when it was set.
type fan chan<- write

func (fan) Close() error              { return nil }
func (fan) Fields() []nodeproto.Field { return nil }
func (fan) Paths() []string           { return nil }

func (f fan) Set(ctx context.Context, level nodeproto.Level) error {
	select {
	case f <- write{level: level, at: time.Now()}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
