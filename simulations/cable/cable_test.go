package cable_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"tendril/simulations/cable"
	"tendril/simulations/rig"
)

// toEcho lays a cable to a server that sends back what it gets.
func toEcho(t *testing.T, condition cable.Condition) *cable.Cable {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	t.Cleanup(func() { _ = server.Close() })
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			go func(conn net.Conn) {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}(conn)
		}
	}()
	c, err := cable.Lay(server.Addr().String())
	rig.Check(t, err)
	t.Cleanup(c.Close)
	c.Set(condition)
	return c
}

func dial(t *testing.T, c *cable.Cable) net.Conn {
	conn, err := net.Dial("tcp", c.Addr())
	rig.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	rig.Check(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	return conn
}

func roundTrip(conn net.Conn, size int) error {
	sent, got := make([]byte, size), make([]byte, size)
	rand.Read(sent)
	go func() { _, _ = conn.Write(sent) }() // the read fails if this does
	if _, err := io.ReadFull(conn, got); err != nil {
		return err
	} else if !bytes.Equal(got, sent) {
		return errors.New("other bytes came back")
	}
	return nil
}

func wantHangUp(t *testing.T, what string, err error) {
	t.Helper()
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("%s: got %v; want a hang-up", what, err)
	}
}

// Only the least time is checked, which no busy machine can upset.
func TestBytesArriveWholeAndNoSoonerThanTheyMay(t *testing.T) {
	const size = 1 << 20
	for condition, least := range map[cable.Condition]time.Duration{
		{}:                              0,
		{Delay: 100 * time.Millisecond}: 200 * time.Millisecond,
		{BytesPerSecond: 4 * size}:      time.Second / 4,
	} {
		conn, started := dial(t, toEcho(t, condition)), time.Now()
		if err := roundTrip(conn, size); err != nil || time.Since(started) < least {
			t.Errorf("%+v: %v after %v; want at least %v", condition, err, time.Since(started), least)
		}
	}
}

func TestACutEndsConnectionsUntilItIsMended(t *testing.T) {
	c := toEcho(t, cable.Condition{})
	old := dial(t, c)
	rig.Check(t, roundTrip(old, 1))
	c.Set(cable.Condition{Cut: true})
	wantHangUp(t, "an old connection", roundTrip(old, 1))
	wantHangUp(t, "a new connection", roundTrip(dial(t, c), 1))
	c.Set(cable.Condition{})
	rig.Check(t, roundTrip(dial(t, c), 1))
}

func TestAStallHoldsBytesAndLosesNone(t *testing.T) {
	c := toEcho(t, cable.Condition{Stalled: true})
	conn, got := dial(t, c), make([]byte, 4)
	_, err := io.WriteString(conn, "held")
	rig.Check(t, errors.Join(err, conn.SetDeadline(time.Now().Add(100*time.Millisecond))))
	if _, err := conn.Read(got); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("a stalled cable gave %q, %v; want silence", got, err)
	}
	c.Set(cable.Condition{})
	rig.Check(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != "held" {
		t.Errorf("after the stall came %q, %v", got, err)
	}
}

func TestCutAfterCountsEachConnection(t *testing.T) {
	c := toEcho(t, cable.Condition{CutAfter: 1000})
	for range 2 {
		conn := dial(t, c)
		rig.Check(t, roundTrip(conn, 999))
		wantHangUp(t, "past the limit", roundTrip(conn, 1<<20))
	}
}
