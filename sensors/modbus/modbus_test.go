package modbus_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/modbus"
	"tendril/sensors/sensorstest"
)

type settable interface {
	sensors.Sensor
	sensors.Output
}

func open[D any](t *testing.T, options string) D {
	t.Helper()
	return sensorstest.Open[D](t, modbus.Open, t.TempDir(), "{"+options+"}")
}

func reads(t *testing.T, d sensors.Sensor, want sensors.Values) {
	t.Helper()
	if got, err := d.Read(t.Context()); !maps.Equal(got, want) {
		t.Errorf("Read() = %v, %v; want %v", got, err, want)
	}
}

// recorder is a server whose unit 1 has each register's address as its content,
// and whose other units never answer. It keeps the requests, in hex from the unit on.
type recorder struct {
	at       string
	mu       sync.Mutex
	requests []string
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

func record(t *testing.T) *recorder {
	listener := listen(t)
	r := &recorder{at: fmt.Sprintf("host: '%v', timeout: 1500ms, ", listener.Addr())}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go r.serve(conn)
		}
	}()
	return r
}

func (r *recorder) serve(conn net.Conn) {
	defer conn.Close()
	for head := make([]byte, 6); ; {
		if _, err := io.ReadFull(conn, head); err != nil {
			return
		}
		request := make([]byte, head[5])
		_, _ = io.ReadFull(conn, request)
		r.mu.Lock()
		r.requests = append(r.requests, fmt.Sprintf("%x", request))
		r.mu.Unlock()
		reply := request[:6]
		if request[1] == 3 {
			reply = []byte{1, 3, 2 * request[5]}
			for i := range uint16(request[5]) {
				reply = binary.BigEndian.AppendUint16(reply, binary.BigEndian.Uint16(request[2:])+i)
			}
		}
		if head[5] = byte(len(reply)); request[0] == 1 {
			_, _ = conn.Write(slices.Concat(head, reply))
		}
	}
}

func (r *recorder) got(t *testing.T, want ...string) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.requests, want) {
		t.Errorf("the server got %v; want %v", r.requests, want)
	}
	r.requests = nil
}

func TestNeighboursAreReadTogether(t *testing.T) {
	r := record(t)
	reads(t, open[sensors.Sensor](t, r.at+`fields: [{name: d, holding: 5, offset: -1}, {name: a, holding: 1, type: uint32},
		{name: b, holding: 1}, {name: c, holding: 3}, {name: nan, holding: 0x7fc0, type: float32}]`),
		sensors.Values{"a": 65538.0, "b": 1.0, "c": 3.0, "d": 4.0})
	r.got(t, "010300010003", "010300050001", "01037fc00002")

	var long string
	for i := range 63 {
		long += fmt.Sprintf("{name: f%d, holding: %d, type: int32},", i, 2*i)
	}
	_, _ = open[sensors.Sensor](t, r.at+"fields: ["+long+"]").Read(t.Context())
	r.got(t, "01030000007c", "0103007c0002")
}

func TestSet(t *testing.T) {
	r := record(t)
	for _, test := range []struct {
		field string
		level nodeproto.Level
		want  []string
	}{
		{"coil: 7", 1, []string{"01050007ff00"}},
		{"holding: 2, type: int16, scale: 0.1", -0.3, []string{"01060002fffd"}},
		{"holding: 2, type: int32, wordOrder: low-first", -2, []string{"01100002000204fffeffff"}},
		{"holding: 2, type: float32", 1.5, []string{"011000020002043fc00000"}},
		{"holding: 2", 65536, nil},
		{"holding: 2", -1, nil},
		{"holding: 2", 1.5, nil},
		{"holding: 2, type: int16, scale: 0.1", 3276.8, nil},
		{"holding: 2, type: float32", 1e39, nil},
	} {
		err := open[settable](t, r.at+"fields: [{"+test.field+"}]").Set(t.Context(), test.level)
		if test.want == nil && !nodeproto.Is(err, nodeproto.CodeBadArgs) || test.want != nil && err != nil {
			t.Errorf("{%s} Set(%v) = %v", test.field, test.level, err)
		}
		r.got(t, test.want...)
	}
}

func TestADeadUnitIsRestedAndNoWriteRepeated(t *testing.T) {
	r := record(t)
	dead := open[settable](t, r.at+"unitId: 2, fields: [{coil: 0}]")
	for _, want := range []nodeproto.Outcome{nodeproto.Unknown, nodeproto.Unknown, nodeproto.NotRun} {
		if err := nodeproto.AsError(dead.Set(t.Context(), 1)); err == nil || err.Outcome != want {
			t.Fatalf("Set() = %#v; want the outcome %s", err, want)
		}
	}
	reads(t, dead, nil)
	reads(t, open[settable](t, r.at+"fields: [{holding: 4}]"), sensors.Values{"value": 4.0})
	r.got(t, "02050000ff00", "02050000ff00", "010300040001")
}

func TestBadOptions(t *testing.T) {
	for options, cause := range map[string]string{
		"host: h": "list some", "fields: [{coil: 0}]": "either a host", "host: h, port: 502, fields: [{coil: 0}]": "either a host",
		"port: p, unitId: 0, fields: [{coil: 0}]": "1 to 247", "host: h, fields: [{holding: 400001}]": "count from 0",
		"host: h, fields: [{coil: 0, input: 1}]": "exactly one", "host: h, fields: [{input: 0, type: real}]": "float32",
		"host: h, output: value, fields: [{input: 0}]": "coil or a holding", "host: h, fields: [{coil: 0}, {coil: 1}]": "two fields",
	} {
		if _, err := modbus.Open(sensorstest.Config(t, t.TempDir(), "{"+options+"}")); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("{%s} gave %v; want %q", options, err, cause)
		}
	}
}
