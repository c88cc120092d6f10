//go:build real

package modbus_test

import (
	"bufio"
	"io"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"tendril/internal/peers"
	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/tty/ttytest"
)

func pymodbus(t *testing.T, where string) (stop func()) {
	t.Helper()
	server := exec.Command(peers.Program(t, "/usr/bin/python3"), "testdata/server.py", where)
	server.Stderr = t.Output()
	stdout, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	stop = sync.OnceFunc(func() { _, _ = server.Process.Kill(), server.Wait() })
	t.Cleanup(stop)
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		t.Fatal("pymodbus did not start; run `make test-deps`")
	}
	return stop
}

func TestRealTCP(t *testing.T) {
	t.Parallel()
	listener := listen(t)
	address := listener.Addr().String()
	listener.Close()
	exercise(t, "host: '"+address+"'", func() func() { return pymodbus(t, address) })
}

func TestRealRTU(t *testing.T) {
	t.Parallel()
	ours, theirs := filepath.Join(t.TempDir(), "tty"), filepath.Join(t.TempDir(), "tty")
	exercise(t, "baud: 19200, port: "+ours, func() func() {
		a, b := ttytest.Plug(t, ours), ttytest.Plug(t, theirs)
		go func() { _, _ = io.Copy(a, b) }()
		go func() { _, _ = io.Copy(b, a) }()
		stop := pymodbus(t, theirs)
		return func() { stop(); a.Unplug(); b.Unplug() }
	})
}

func exercise(t *testing.T, at string, plug func() (unplug func())) {
	unplug := plug()
	at += ", timeout: 1500ms, "
	meter := open[sensors.Sensor](t, at+`fields: [{name: temp, input: 0, type: int16, scale: 0.1}, {name: volts, input: 1, type: float32},
		{name: watts, input: 3, type: int32}, {name: total, input: 6, type: uint32, wordOrder: low-first},
		{name: unit, holding: 0}, {name: relay, coil: 0}, {name: door, discrete: 1}, {name: missing, holding: 99}]`)
	want := sensors.Values{"temp": -21.5, "volts": 230.1, "watts": -70000.0, "total": 4e9, "unit": 1.0, "relay": false, "door": true}
	reads(t, meter, want)
	reads(t, open[sensors.Sensor](t, at+"unitId: 2, fields: [{holding: 0}]"), sensors.Values{"value": 2.0})

	for options, level := range map[string]any{
		"[{coil: 2}]": true, "[{coil: 3}], writeMultiple: true": true,
		"[{holding: 1, type: int16, scale: 0.1}]": -0.3, "[{holding: 1}], writeMultiple: true": 65535.0,
		"[{holding: 1, type: float32, wordOrder: low-first}]": 0.1,
	} {
		d := open[settable](t, at+"fields: "+options)
		number, isNumber := level.(float64)
		if !isNumber {
			number = 1
		}
		if err := d.Set(t.Context(), nodeproto.Level(number)); err != nil {
			t.Errorf("%s: Set() = %v", options, err)
		}
		reads(t, d, sensors.Values{"value": level})
	}
	if err := open[settable](t, at+"fields: [{holding: 99}]").Set(t.Context(), 1); err == nil || !strings.Contains(err.Error(), "exception 2, illegal data address") {
		t.Errorf("Set() of a missing register = %v", err)
	}
	if got, err := open[sensors.Sensor](t, at+"unitId: 9, fields: [{holding: 0}]").Read(t.Context()); err == nil {
		t.Errorf("a missing unit reads %v", got)
	}
	reads(t, meter, want)

	unplug()
	if got, err := meter.Read(t.Context()); !nodeproto.Is(err, nodeproto.CodeUnavailable) {
		t.Errorf("unplugged, Read() = %v, %v", got, err)
	}
	plug()
	deadline := time.Now().Add(15 * time.Second)
	for range time.Tick(20 * time.Millisecond) {
		if got, err := meter.Read(t.Context()); maps.Equal(got, want) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("plugged in again, Read() = %v, %v", got, err)
		}
	}
}
