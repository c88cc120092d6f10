package outgoing_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"tendril/hub/channels"
	"tendril/hub/outgoing"
	"tendril/internal/store"
	"tendril/nodeproto"
)

var errDown = errors.New("down")

// office is a queue with one channel, "post", on a real store.
type office struct {
	*outgoing.Queue
	t   *testing.T
	dir string
	db  *store.DB

	mu        sync.Mutex
	failures  map[string]error // by recipient
	attempts  int
	delivered []string
}

func test(t *testing.T, body func(*office)) {
	synctest.Test(t, func(t *testing.T) {
		o := &office{t: t, dir: t.TempDir(), failures: map[string]error{}}
		o.open()
		defer o.close()
		body(o)
	})
}

func (o *office) check(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}

func (o *office) Senders() map[string]channels.Sender { return map[string]channels.Sender{"post": o} }
func (*office) Owners() []string                      { return nil }
func (*office) MaySend() error                        { return nil }

func (o *office) open() {
	var err error
	o.db, err = store.Open(o.dir, store.Large)
	o.check(err)
	o.Queue, err = outgoing.Open(o.db, o, slog.New(slog.DiscardHandler))
	o.check(err)
}

func (o *office) close() {
	o.Close()
	o.check(o.db.Close())
}

func (o *office) restart(down time.Duration) {
	o.close()
	time.Sleep(down)
	o.open()
}

func (o *office) Send(_ context.Context, letter channels.Letter) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.attempts++; o.failures[letter.To] == nil {
		o.delivered = append(o.delivered, letter.ID)
	}
	return o.failures[letter.To]
}

func (o *office) fail(to string, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failures[to] = err
}

func (o *office) post(to string, ids ...string) {
	o.t.Helper()
	for _, id := range ids {
		o.check(o.Post("post:"+to, channels.Letter{ID: id, Text: "hello"}))
	}
	synctest.Wait()
}

func (o *office) expect(delivered ...string) {
	o.t.Helper()
	synctest.Wait()
	if !slices.Equal(o.delivered, delivered) {
		o.t.Fatalf("delivered %q, want %q", o.delivered, delivered)
	}
}

func (o *office) expectListed(want string) {
	o.t.Helper()
	all, err := o.List()
	o.check(err)
	var got []string
	for _, d := range all {
		got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s %s", d.ID, d.State, d.Error)))
	}
	if strings.Join(got, "; ") != want {
		o.t.Fatalf("listed %q, want %q", got, want)
	}
}

func TestRetriesKeepOrderAndDelayNoOtherRecipient(t *testing.T) {
	test(t, func(o *office) {
		o.fail("x", errDown)
		o.post("x", "c", "b", "a")
		o.post("y", "other")
		time.Sleep(5 * time.Minute)
		o.expect("other")
		o.expectListed("c waiting down; b waiting; a waiting")
		if o.attempts != 1+10 { // at 0, 1, 3, 7, 15, 31 and 63 seconds, and then each minute
			t.Errorf("%d attempts", o.attempts)
		}
		o.fail("x", nil)
		time.Sleep(time.Minute)
		o.expect("other", "c", "b", "a")
	})
}

func TestRecovery(t *testing.T) {
	test(t, func(o *office) {
		o.fail("x", errDown)
		o.fail("nobody", fmt.Errorf("%w: no such user", channels.ErrRejected))
		o.post("y", "sent")
		o.post("nobody", "refused")
		o.post("x", "old")
		o.restart(23 * time.Hour)
		o.post("x", "c", "b", "a")
		o.fail("x", nil)
		o.fail("nobody", nil)
		o.restart(2 * time.Hour)
		o.post("y", "sent", "a", "old")
		o.expect("sent", "c", "b", "a")
		o.expectListed("refused rejected rejected: no such user; old expired")

		o.restart(7 * 24 * time.Hour)
		o.check(o.Sweep())
		o.expectListed("")
	})
}

func TestLettersGoOutOnceWithNoDisk(t *testing.T) {
	test(t, func(o *office) {
		o.check(o.db.Close())
		o.post("x", "a", "a", "b")
		o.expect("a", "b")
	})
}

func TestLimits(t *testing.T) {
	test(t, func(o *office) {
		o.fail("x", errDown)
		o.check(o.Post("post:x", channels.Letter{ID: "long", Text: strings.Repeat("é", outgoing.MaxText)}))
		if all, _ := o.List(); len(all[0].Text) > outgoing.MaxText || !strings.HasSuffix(all[0].Text, "é…") {
			t.Errorf("a long text became %d bytes", len(all[0].Text))
		}
		if err := o.Post("psot", channels.Letter{ID: "lost"}); err == nil || !strings.Contains(err.Error(), `did you mean "post"`) {
			t.Errorf("posting to no channel: %v", err)
		}

		o.check(o.db.Close()) // spares ten thousand syncs
		for i := 1; i < outgoing.MaxWaiting; i++ {
			o.check(o.Post("post:x", channels.Letter{ID: fmt.Sprint(i)}))
		}
		if err := o.Post("post:x", channels.Letter{ID: "one more"}); !nodeproto.Is(err, nodeproto.CodeBusy) {
			t.Errorf("posting to a full queue: %v", err)
		}
	})
}
