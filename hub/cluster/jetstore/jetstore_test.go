package jetstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"tendril/hub/cluster/jet"
	"tendril/hub/cluster/lease"
	"tendril/hub/cluster/natsd"
	"tendril/internal/store"
	"tendril/internal/store/storetest"
	"tendril/nodeproto"
)

// tiny limits make a deep tree and many checkpoints of little data.
var tiny = limits{pageSize: 256, dueLoad: 8 << 10, mostLoad: 32 << 10}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// blindTerm is that of a hub whose clock has failed it: it is always sure.
type blindTerm struct {
	ctx   context.Context
	end   context.CancelCauseFunc
	renew func() error
}

func newBlindTerm() *blindTerm {
	ctx, end := context.WithCancelCause(context.Background())
	return &blindTerm{ctx, end, func() error { return nil }}
}

func (b *blindTerm) Context() context.Context    { return b.ctx }
func (b *blindTerm) Renew(context.Context) error { return b.renew() }
func (b *blindTerm) Await(context.Context) error { return nil }
func (b *blindTerm) End(cause error)             { b.end(cause) }

func dial(t testing.TB, o jet.Options) (conn *jet.Conn) {
	t.Helper()
	await(t, "NATS", func() bool {
		conn, _ = jet.Dial(o)
		return conn != nil
	})
	t.Cleanup(conn.Close)
	return conn
}

func prepare(t testing.TB, o jet.Options, l limits) *Store {
	t.Helper()
	s, err := Prepare(t.Context(), dial(t, o))
	must(t, err)
	s.limits = l
	return s
}

func open(t testing.TB, s *Store, term Term) *store.DB {
	t.Helper()
	db, err := s.Open(term)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func TestContract(t *testing.T) {
	t.Parallel()
	servers := natsd.Start(t, 1)
	storetest.Contract(t, func(t *testing.T) storetest.Opener {
		o := servers
		o.Name = strings.ToLower(fmt.Sprintf("%.20s", filepath.Base(t.Name())))
		s := prepare(t, o, tiny)
		return func() *store.DB { return open(t, s, newBlindTerm()) }
	})
}

// writer appends numbers until one fails, and remembers what it was told.
type writer struct {
	mu    sync.Mutex
	acked uint64
	err   error
	done  chan struct{}
}

func startWriter(db *store.DB, name string) *writer {
	w := &writer{done: make(chan struct{})}
	go func() {
		defer close(w.done)
		for seq := uint64(1); w.err == nil; seq++ {
			if _, w.err = store.NewLog(db, name).Append("p", seq, fmt.Append(nil, seq)); w.err == nil {
				w.mu.Lock()
				w.acked = seq
				w.mu.Unlock()
			}
		}
	}()
	return w
}

func (w *writer) count() uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.acked
}

func (w *writer) awaitMore(t *testing.T) {
	t.Helper()
	from := w.count()
	await(t, "more writes", func() bool {
		select {
		case <-w.done:
			t.Fatal(w.err)
		default:
		}
		return w.count() > from+30
	})
}

// check wants each acknowledged number once, and the failed one only if its outcome was unknown.
func (w *writer) check(t *testing.T, db *store.DB, name string) {
	t.Helper()
	<-w.done
	log, stored := store.NewLog(db, name), uint64(0)
	must(t, log.Read(0, func(_ store.Offset, value []byte) (bool, error) {
		if stored++; string(value) != fmt.Sprint(stored) {
			return false, fmt.Errorf("entry %d is %s", stored, value)
		}
		return true, nil
	}))
	cursor, err := log.Cursor("p")
	must(t, err)
	if unknown := nodeproto.AsError(w.err).Outcome == nodeproto.Unknown; cursor != stored || stored != w.acked && (!unknown || stored != w.acked+1) {
		t.Errorf("%d were acknowledged before %q, %d are stored, and the cursor is %d", w.acked, w.err, stored, cursor)
	}
}

func TestOpeningFencesABusyWriter(t *testing.T) {
	t.Parallel()
	s, term := prepare(t, natsd.Start(t, 1), tiny), newBlindTerm()
	db := open(t, s, term)
	writers := map[string]*writer{}
	for round := range 8 {
		name, old := fmt.Sprint("log", round), term
		w := startWriter(db, name)
		w.awaitMore(t)
		term, writers[name] = newBlindTerm(), w
		db = open(t, s, term)
		w.check(t, db, name)
		if !nodeproto.Is(w.err, nodeproto.CodeUnavailable) || old.ctx.Err() == nil {
			t.Fatalf("the old writer got %v, and its term %v", w.err, old.ctx.Err())
		}
	}
	for name, w := range writers {
		w.check(t, db, name)
	}
}

func TestAHubPausedWhileOpeningCannotFenceItsSuccessor(t *testing.T) {
	t.Parallel()
	s, paused := prepare(t, natsd.Start(t, 1), tiny), newBlindTerm()
	var successor *store.DB
	paused.renew = func() error {
		if successor == nil {
			successor = open(t, s, newBlindTerm()) // just after the renewal
			return nil
		}
		paused.End(lease.ErrTaken)
		return lease.ErrTaken
	}
	if _, err := s.Open(paused); !errors.Is(err, lease.ErrTaken) {
		t.Errorf("Open gave %v", err)
	}
	must(t, store.NewTable[int](successor, "t").Put("k", 1))
}

func TestTrimmingGivesTheDiskBack(t *testing.T) {
	t.Parallel()
	members, err := natsd.Plan(t.TempDir(), 1)
	must(t, err)
	natsd.Serve(t, members[0].Config())
	s := prepare(t, natsd.Options(members), defaultLimits)
	log := store.NewLog(open(t, s, newBlindTerm()), "l")
	var last store.Offset
	for range 400 {
		last, err = log.Append("", 0, bytes.Repeat([]byte("x"), 100<<10))
		must(t, err)
	}
	if used := diskUsed(members[0].Dir); used < 40e6 {
		t.Fatalf("40 MB take only %d bytes", used)
	}
	must(t, log.Trim(0, last-1))
	await(t, "the space", func() bool {
		health, _ := s.Health(t.Context())
		return health.Bytes < 200<<10 && diskUsed(members[0].Dir) < 24<<20 // NATS compacts its last few blocks only minutes later
	})
}

func diskUsed(dir string) (bytes int64) {
	_ = filepath.Walk(dir, func(_ string, info os.FileInfo, err error) error {
		if err == nil {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}

func TestATakeoverReadsLittleAndClearsUp(t *testing.T) {
	t.Parallel()
	s := prepare(t, natsd.Start(t, 1), limits{pageSize: 1 << 10, dueLoad: 64 << 10, mostLoad: 128 << 10})
	old, err := s.open(newBlindTerm())
	must(t, err)
	db, err := store.New(old, store.Large, "")
	must(t, err)
	var offsets []store.Offset
	for range 200 {
		at, err := store.NewLog(db, "l").Append("", 0, make([]byte, 20<<10))
		must(t, err)
		offsets = append(offsets, at)
	}
	old.line.hangUp(store.ErrClosed)
	old.tending.Wait()
	// A hub dies in a checkpoint.
	dying := newLine(s.stream, newBlindTerm())
	_, err = dying.claim()
	must(t, err)
	orphan, err := dying.write(jet.Message{Kind: kindPage})
	must(t, err)

	before := s.stream.Stats().InBytes
	log := store.NewLog(open(t, s, newBlindTerm()), "l")
	must(t, log.Read(offsets[100], func(store.Offset, []byte) (bool, error) { return false, nil }))
	if read := s.stream.Stats().InBytes - before; read > 400<<10 {
		t.Errorf("opening a store of 4 MB and finding one entry read %d bytes", read)
	}
	await(t, "the unfinished checkpoint to go", func() bool {
		_, err := s.stream.Get(t.Context(), orphan)
		return errors.Is(err, jet.ErrMissing)
	})
}

func TestAFullNATSRefusesWritesAndKeepsTheTerm(t *testing.T) {
	t.Parallel()
	members, err := natsd.Plan(t.TempDir(), 1)
	must(t, err)
	natsd.Serve(t, members[0].Config()+"accounts { hubs { jetstream { max_file: 1MB }, users [{user: hub, password: secret}] } }")
	o, term := natsd.Options(members), newBlindTerm()
	o.User, o.Password = "hub", "secret"
	log := store.NewLog(open(t, prepare(t, o, defaultLimits), term), "l")
	for i := 0; err == nil && i < 10; i++ {
		_, err = log.Append("", 0, make([]byte, 300<<10))
	}
	if !nodeproto.Is(err, nodeproto.CodeDiskFull) || term.ctx.Err() != nil {
		t.Errorf("the write gave %v, and the term %v", err, term.ctx.Err())
	}
	_, err = log.Append("", 0, []byte("small"))
	must(t, err)
}

func TestACheckpointThatFindsNoRoomLeavesAStoreThatOpens(t *testing.T) {
	t.Parallel()
	members, err := natsd.Plan(t.TempDir(), 1)
	must(t, err)
	natsd.Serve(t, members[0].Config()+"accounts { hubs { jetstream { max_file: 1MB }, users [{user: hub, password: secret}] } }")
	o := natsd.Options(members)
	o.User, o.Password = "hub", "secret"
	s := prepare(t, o, defaultLimits)
	b, err := s.open(newBlindTerm())
	must(t, err)
	must(t, b.Close()) // which stops its own checkpoints
	b.line = newLine(s.stream, newBlindTerm())
	must(t, b.takeOver())
	// There is room for the journal, and for the first batch of pages but not the second.
	for key := range byte(6) {
		must(t, b.Update(true, func(txn store.Txn) { must(t, txn.Set([]byte{key}, make([]byte, 110<<10))) }))
	}
	if err := b.checkpoint(); !nodeproto.Is(err, nodeproto.CodeDiskFull) || len(b.litter.messages) == 0 {
		t.Fatalf("the checkpoint gave %v, and left %v", err, b.litter.messages)
	}
	b.sweep()

	s.stream.Patience = 2 * time.Second
	next, err := s.open(newBlindTerm())
	must(t, err)
	if value, err := next.current().Get([]byte{5}); len(value) != 110<<10 {
		t.Errorf("got %d bytes, %v", len(value), err)
	}
	must(t, next.Close())
}

func TestMoveIn(t *testing.T) {
	t.Parallel()
	conn, dir := dial(t, natsd.Start(t, 1)), filepath.Join(t.TempDir(), "store")
	if _, err := MoveIn(t.Context(), conn, dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("moving no store gave %v", err)
	}
	db := storetest.Local(t, dir)()
	_, err := store.NewLog(db, "l").Append("p", 3, []byte("a"))
	must(t, errors.Join(err, store.NewTable[int](db, "t").Put("k", 1)))
	want := storetest.Export(t, db)
	if _, err := MoveIn(t.Context(), conn, dir); !nodeproto.Is(err, nodeproto.CodeConflict) {
		t.Errorf("moving a running hub's store gave %v", err)
	}
	must(t, db.Close())
	aside, err := MoveIn(t.Context(), conn, dir)
	must(t, err)
	if _, err := MoveIn(t.Context(), conn, aside); err == nil || !strings.Contains(err.Error(), "already has") {
		t.Errorf("a second move gave %v", err)
	}
	must(t, Borrow(t.Context(), conn, func(moved *store.DB) error {
		if !bytes.Equal(storetest.Export(t, moved), want) {
			t.Error("the store was changed by the move")
		}
		return nil
	}))
}
