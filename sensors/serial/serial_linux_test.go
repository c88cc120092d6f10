package serial_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/lines"
	"tendril/sensors/sensorstest"
	"tendril/sensors/serial"
	"tendril/sensors/tty/ttytest"
)

type bench struct {
	*testing.T
	dir   string
	cable *ttytest.Cable
}

func newBench(t *testing.T) *bench {
	t.Parallel()
	b := &bench{T: t, dir: t.TempDir()}
	b.plug()
	return b
}

func (b *bench) plug() { b.cable = ttytest.Plug(b, filepath.Join(b.dir, "tty")) }

func open[D any](b *bench, options string) D {
	return sensorstest.Open[D](b, serial.Open, b.dir, "{port: tty, "+options+"}")
}

// chatter prints text over and over, until the cable is pulled.
func (b *bench) chatter(text string) {
	go func(cable io.Writer) {
		for range time.Tick(5 * time.Millisecond) {
			if _, err := io.WriteString(cable, text); err != nil {
				return
			}
		}
	}(b.cable)
}

// answer prints what reply returns for each line that the instrument is sent.
func (b *bench) answer(reply func(line string) string) {
	go func(cable io.ReadWriter) {
		_ = lines.Scan(cable, func(line string) { fmt.Fprint(cable, reply(line)) })
	}(b.cable)
}

func (b *bench) reads(d sensors.Sensor, want sensors.Values) {
	b.Helper()
	if got, err := d.Read(b.Context()); !maps.Equal(got, want) {
		b.Fatalf("Read() = %v, %v; want %v", got, err, want)
	}
}

func TestDevicesShareAPortAcrossAReplug(t *testing.T) {
	b := newBench(t)
	temp, rain := open[sensors.Watcher](b, "prefix: T"), open[sensors.Watcher](b, "prefix: R")
	for _, level := range []float64{21.5, 22} {
		b.chatter(fmt.Sprintf("Station v2\r\nT %v C\rR 3\n\xfe\x00\n", level))
		sinks := map[float64]*sensorstest.Sink{level: sensorstest.Watch(t, temp), 3: sensorstest.Watch(t, rain)}
		for want, sink := range sinks {
			if got := sink.NextReport(); got["value"] != want {
				t.Errorf("got %v; want %v", got, want)
			}
		}
		b.cable.Unplug()
		for _, sink := range sinks {
			if err := sink.Wait(); !nodeproto.Is(err, nodeproto.CodeUnavailable) {
				t.Errorf("unplugged, Watch() = %v", err)
			}
		}
		b.plug()
	}
}

func TestALineAlreadyUnderWayIsNoReading(t *testing.T) {
	b := newBench(t)
	b.chatter("21.5\n-1") // wherever the port opens, it does so inside "-121.5"
	if got := sensorstest.Watch(t, open[sensors.Watcher](b, "")).NextReport(); got["value"] != -121.5 {
		t.Errorf("got %v", got)
	}
}

func TestAHeldPortIsLeftAlone(t *testing.T) {
	b := newBench(t)
	b.chatter("7\n")
	sensorstest.Watch(t, open[sensors.Watcher](b, "baud: 19200, framing: 8E2")).NextReport()
	detail, err := open[sensors.Prober](b, "baud: 300").Probe(t.Context())
	if err != nil || !strings.Contains(detail, "left alone") {
		t.Errorf("Probe() = %q, %v", detail, err)
	}
	if s, err := b.cable.Settings(); err != nil || s.Cflag&unix.CBAUD != unix.B19200 || s.Cflag&unix.CSTOPB == 0 {
		t.Errorf("the port has %+v, %v", s, err)
	}
}

const meter = `fields: [{name: v, query: "MEAS:VOLT?"}, {name: i, query: "MEAS:CURR?"}]`

func TestQueries(t *testing.T) {
	b := newBench(t)
	currents := []string{"+2.0E-01", "\xfe?", "9.91E37"}
	b.answer(func(line string) (reply string) {
		switch line {
		case "*IDN?":
			reply = "Maker,PS1,0,1.0"
		case "MEAS:VOLT?":
			reply = "OK\n12"
		case "MEAS:CURR?":
			reply, currents = currents[0], currents[1:]
		}
		return line + "\r\n" + reply + "\r\n"
	})
	d := open[sensors.Sensor](b, meter+", silence: 1h, timeout: 2s")
	b.reads(d, sensors.Values{"v": 12.0, "i": 0.2})
	b.reads(d, sensors.Values{"v": 12.0, "i": 0.2})
	b.reads(d, sensors.Values{"v": 12.0})
}

// The instrument sits on an answer until it has been sent two more lines, however long that takes.
func TestALateAnswerIsNotTakenForTheNext(t *testing.T) {
	b := newBench(t)
	var owed string
	var count int
	b.answer(func(line string) (now string) {
		owed += map[string]string{"*IDN?": "Maker,PS1,0,1.0\n", "MEAS:VOLT?": "12\n", "MEAS:CURR?": "0.2\n"}[line]
		if count++; count != 3 && count != 4 {
			now, owed = owed, ""
		}
		return now
	})
	d := open[sensors.Sensor](b, meter+", timeout: 2s")
	for _, query := range []string{"MEAS:CURR?", "*IDN?"} {
		if got, err := d.Read(t.Context()); err == nil || !strings.Contains(err.Error(), query) {
			t.Fatalf("Read() = %v, %v; want no answer to %s", got, err, query)
		}
	}
	b.reads(d, sensors.Values{"v": 12.0, "i": 0.2})
}

func TestSetCutsInOnASlowQuery(t *testing.T) {
	b := newBench(t)
	heard := make(chan string, 8)
	b.answer(func(line string) string { heard <- line; return "" })
	d := open[interface {
		sensors.Sensor
		sensors.Output
	}](b, `query: R, set: "V {value}", scale: 0.001, newline: cr, timeout: 4s`)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { _, err := d.Read(ctx); ended <- err }()
	if got := <-heard; got != "R" {
		t.Fatalf("an instrument that is not SCPI was sent %q", got)
	}
	if err := d.Set(t.Context(), 1.5); err != nil || <-heard != "V 1500" {
		t.Errorf("Set() = %v, or it sent something else", err)
	}
	stop()
	if err := <-ended; !strings.Contains(fmt.Sprint(err), "canceled") {
		t.Errorf("the query was to be still waiting, and ended with %v", err)
	}
	b.cable.Unplug()
	if err := d.Set(t.Context(), 0); !nodeproto.Is(err, nodeproto.CodeUnavailable) {
		t.Errorf("unplugged, Set() = %v", err)
	}
}

func TestBadOptions(t *testing.T) {
	for options, cause := range map[string]string{
		"baud: 9600": "port is needed", "port: p, framing: 9N1": "framing", "port: p, set: GO": "{value}", "port: p, newline: nl": "crlf",
		"port: p, timeout: 1m": "at most", "port: p, format: none": "with set", "port: p, fields: [{name: a, query: A}, {name: b}]": "every field",
		"port: p, fields: [{name: a, query: A}, {name: a, query: B}]": "two fields",
	} {
		if _, err := serial.Open(sensorstest.Config(t, t.TempDir(), "{"+options+"}")); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("{%s} gave %v; want %q", options, err, cause)
		}
	}
}
