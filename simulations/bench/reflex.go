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
	ours := latency(l, contender.Tendril, startThermostat(l))
	broker := contender.StartMosquitto(l)
	contender.StartNodeRED(l, broker)
	writes := make(chan write, 1)
	client := broker.Connect("device", func(payload []byte) {
		w := write{level: -1, at: time.Now()}
		_, _ = fmt.Sscan(string(payload), &w.level, &w.inside) // only the timed flow sends both
		writes <- w
	})
	broker.Await(client.Subscribe(contender.FanLevels, 0, nil))
	flow := func(topic string) loop {
		return loop{func(degrees int) { client.Publish(topic, 0, false, strconv.Itoa(degrees)) }, writes}
	}
	overBroker := latency(l, contender.NodeRED+" over "+contender.Mosquitto, flow(contender.PlainTemperature))
	inProcess := latency(l, contender.NodeRED+" in process", flow(contender.TimedTemperature))

	const what = "From a reading to the output, p99"
	return []report.Row{
		{What: what, Unit: report.Seconds, Target: fractionOf(overBroker.Who, 10), Figures: []report.Figure{ours, overBroker}},
		{What: what, Unit: report.Seconds, Target: report.Target{Bound: 0.001, Relation: report.Under}, Figures: []report.Figure{ours, inProcess}},
	}
}

// loop is a rule, as its sensor and its output see it.
type loop struct {
	sample func(degrees int)
	writes <-chan write
}

// latency crosses the threshold with every sample, and each must switch the output.
func latency(l *lab, who string, rule loop) report.Figure {
	l.settle()
	times := repeat(500, 2000, func(i int) time.Duration {
		time.Sleep(2 * time.Millisecond)
		level := (i + 1) % 2
		began := time.Now()
		rule.sample(25 + 10*level)
		w := receive(l, rule.writes, who+" to set the fan")
		if w.level != nodeproto.Level(level) {
			l.Fatalf("%s set the fan to %v, not %d", who, w.level, level)
		}
		return cmp.Or(w.inside, w.at.Sub(began))
	})
	return report.Figure{Who: who, Value: report.Percentile(times, 99)}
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
	return loop{func(degrees int) { sink.Report(sensors.Values{"value": float64(degrees)}) }, writes}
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
