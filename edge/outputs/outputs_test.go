package outputs_test

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"tendril/edge/outputs"
	"tendril/nodeproto"
)

// relay is found on, as after a crash.
type relay struct {
	mu    sync.Mutex
	level nodeproto.Level
	fault func(nodeproto.Level) error // runs before each write
}

func (r *relay) Paths() []string { return nil }

func (r *relay) Set(_ context.Context, level nodeproto.Level) error {
	r.mu.Lock()
	fault := r.fault
	r.mu.Unlock()
	if fault != nil {
		if err := fault(level); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.level = level
	return nil
}

func (r *relay) fail(fault func(nodeproto.Level) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = fault
}

// bench is a bank with the outputs a and b.
type bench struct {
	*testing.T
	bank    *outputs.Bank
	a, b    *relay
	notices chan string
}

func onBench(t *testing.T, limitsOfA outputs.Limits, test func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		x := &bench{T: t, a: &relay{level: 9}, b: &relay{level: 9}, notices: make(chan string, 100)}
		x.bank = outputs.NewBank(func(device, event string, _ map[string]any) { x.notices <- device + "." + event }, slog.New(slog.DiscardHandler))
		x.bank.Add("a", x.a, limitsOfA)
		x.bank.Add("b", x.b, outputs.Limits{})
		if err := x.bank.Rest(); err != nil {
			t.Fatal(err)
		}
		defer x.bank.Close()
		test(x)
	})
}

// set expects an error with the words refusal, or none if that is empty.
func (x *bench) set(id string, setting outputs.Setting, refusal string) {
	x.Helper()
	if err := x.bank.Set(x.Context(), id, setting); (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
		x.Fatalf("Set(%s, %+v) = %v; want %q", id, setting, err, refusal)
	}
}

func (x *bench) after(wait time.Duration, r *relay, want nodeproto.Level) {
	x.Helper()
	time.Sleep(wait)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.level != want {
		x.Fatalf("the output is at %v, want %v", r.level, want)
	}
}

func (x *bench) noticed(want ...string) {
	x.Helper()
	var got []string
	for range len(x.notices) {
		got = append(got, <-x.notices)
	}
	if !slices.Equal(got, want) {
		x.Fatalf("notices %q, want %q", got, want)
	}
}

var on, off = outputs.Setting{Level: 1}, outputs.Setting{}

func TestSafeAtStartHaltAndExit(t *testing.T) {
	onBench(t, outputs.Limits{Safe: 5}, func(x *bench) {
		x.after(0, x.a, 5)
		for _, rest := range []func() error{x.bank.Rest, x.bank.Close} {
			x.set("a", off, "")
			if x.bank.Unsafe() == nil {
				x.Error("zero counts as safe, though the safe level is 5")
			}
			if err := errors.Join(rest(), x.bank.Unsafe()); err != nil {
				x.Error(err)
			}
			x.after(0, x.a, 5)
		}
		x.set("a", on, "stopping")
	})
}

func TestNothingGetsInBehindAHalt(t *testing.T) {
	onBench(t, outputs.Limits{}, func(x *bench) {
		x.a.fail(func(level nodeproto.Level) error { time.Sleep(time.Duration(level) * time.Second); return nil })
		work, halt := context.WithCancel(x.Context())
		for range 3 {
			go func() { _ = x.bank.Set(work, "a", on) }()
		}
		synctest.Wait()
		halt()
		if err := x.bank.Rest(); err != nil {
			x.Fatal(err)
		}
		x.after(0, x.a, 0)
		x.after(time.Minute, x.a, 0)
	})
}

func TestMaxOnCountsFromTheFirstWrite(t *testing.T) {
	onBench(t, outputs.Limits{MaxOn: time.Minute}, func(x *bench) {
		x.set("a", outputs.Setting{Level: 1, Pulse: 61 * time.Second}, "longer than its maxOn")
		x.set("a", on, "")
		x.after(30*time.Second, x.a, 1)
		x.set("a", outputs.Setting{Level: 2, Pulse: 50 * time.Second}, "")
		x.after(29*time.Second, x.a, 2)
		x.after(time.Second, x.a, 0)
		x.noticed("a.maxOn")
		x.set("a", on, "") // no reflex held it, so nothing latches
	})
}

func TestMaxOnHoldsAgainstAStreamOfWrites(t *testing.T) {
	onBench(t, outputs.Limits{MaxOn: time.Second, MinOff: time.Hour}, func(x *bench) {
		time.Sleep(time.Hour)
		x.a.fail(func(nodeproto.Level) error { time.Sleep(7 * time.Millisecond); return nil })
		writing, stop := context.WithTimeout(x.Context(), 2*time.Second)
		defer stop()
		for range 3 {
			go func() {
				for ; writing.Err() == nil; time.Sleep(time.Millisecond) {
					_ = x.bank.Set(x.Context(), "a", on)
				}
			}()
		}
		x.after(1100*time.Millisecond, x.a, 0)
		x.after(2*time.Second, x.a, 0)
	})
}

func TestMaxOnLatchesUntilItsReflexClears(t *testing.T) {
	onBench(t, outputs.Limits{MaxOn: time.Minute}, func(x *bench) {
		x.set("a", outputs.Setting{Level: 1, Reflex: "dry"}, "")
		x.after(time.Minute, x.a, 0)
		if got := x.bank.Latches(); !maps.Equal(got, map[string]string{"a": "dry"}) {
			x.Fatalf("Latches() = %v", got)
		}
		x.set("a", off, "")
		_ = x.bank.Rest()
		x.bank.Release(func(id string) bool { return id == "other" })
		x.set("a", on, "until the reflex dry clears")
		x.bank.Release(func(id string) bool { return id == "dry" })
		x.set("a", on, "")
	})
}

func TestMinOff(t *testing.T) {
	onBench(t, outputs.Limits{MinOff: time.Minute}, func(x *bench) {
		for range 2 { // after the start, and after being on
			x.after(59*time.Second, x.a, 0)
			x.set("a", off, "") // does not restart the rest
			x.set("a", outputs.Setting{Level: 1, Pulse: time.Second}, "another 1s (minOff)")
			x.after(time.Second, x.a, 0)
			x.set("a", on, "")
			x.set("a", off, "")
		}
	})
}

func TestRange(t *testing.T) {
	onBench(t, outputs.Limits{Min: new(nodeproto.Level(20)), Max: new(nodeproto.Level(80))}, func(x *bench) {
		for level, refusal := range map[nodeproto.Level]string{0: "", 19: "below", 20: "", 80: "", 81: "above"} {
			x.set("a", outputs.Setting{Level: level}, refusal)
		}
	})
}

func TestPulses(t *testing.T) {
	onBench(t, outputs.Limits{}, func(x *bench) {
		pulse := outputs.Setting{Level: 1, Pulse: 2 * time.Second}
		x.set("a", pulse, "")
		x.after(time.Second, x.a, 1)
		x.set("a", pulse, "")
		x.after(1999*time.Millisecond, x.a, 1)
		x.after(time.Millisecond, x.a, 0)
		x.set("a", pulse, "")
		x.set("a", on, "")
		x.after(time.Hour, x.a, 1)
		x.noticed()
	})
}

func TestNeverWith(t *testing.T) {
	onBench(t, outputs.Limits{NeverWith: []string{"b"}}, func(x *bench) {
		x.set("b", on, "")
		x.set("a", on, "together with b")
		x.set("b", off, "")
		x.set("a", on, "")
		x.set("b", on, "together with a")
		x.a.fail(func(nodeproto.Level) error { return errors.New("unplugged") })
		x.set("a", off, "unplugged")
		x.set("b", on, "together with a")
	})
}

func TestAFaultyDriverIsReportedAndRetried(t *testing.T) {
	for name, fault := range map[string]func(mended <-chan struct{}) error{
		"unplugged":       func(<-chan struct{}) error { return errors.New("unplugged") },
		"crashed":         func(<-chan struct{}) error { panic("a bug") },
		"does not answer": func(mended <-chan struct{}) error { <-mended; return nil },
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, outputs.Limits{}, func(x *bench) {
				x.set("a", on, "")
				x.set("b", on, "")
				mended := make(chan struct{})
				x.a.fail(func(nodeproto.Level) error { return fault(mended) })
				x.set("a", outputs.Setting{Level: 2}, name)
				if err := x.bank.Rest(); err == nil || x.bank.Unsafe() == nil {
					x.Fatal("the fault went unreported")
				}
				x.after(time.Minute, x.b, 0)
				x.set("a", on, "could not be made safe")
				x.noticed("a.unsafe")

				x.a.fail(nil)
				close(mended)
				x.after(3*time.Second, x.a, 0)
				x.set("a", on, "")
			})
		})
	}
}

func TestPartIsSubjectToTheInterlocksOfItsWhole(t *testing.T) {
	onBench(t, outputs.Limits{MaxOn: time.Minute, MinOff: time.Second, NeverWith: []string{"b"}}, func(x *bench) {
		x.bank.Add("a.level", &relay{}, outputs.Limits{NoSafe: true, Whole: "a"})
		half := outputs.Setting{Level: 50}
		x.set("a.level", half, "minOff")
		time.Sleep(time.Second)
		x.set("b", outputs.Setting{Level: 1}, "")
		x.set("a.level", half, "together with b")
		x.set("b", outputs.Setting{}, "")
		x.set("a.level", half, "")
		x.set("b", outputs.Setting{Level: 1}, "together with a")
		if notice := <-x.notices; notice != "a.maxOn" {
			x.Fatalf("the notice is %q", notice)
		}

		time.Sleep(time.Second)
		x.set("a", outputs.Setting{Level: 1, Pulse: time.Second}, "")
		x.set("a.level", half, "")
		time.Sleep(2 * time.Second)
		x.set("b", outputs.Setting{Level: 1}, "") // the pulse has ended
	})
}
