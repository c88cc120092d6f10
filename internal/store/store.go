// Package store is durable storage in two shapes: a [Table] of keys with
// compare-and-set, and a [Log] with idempotent append. A write is on disk when
// it returns, and writes that wait at the same time share one sync. Nothing is
// atomic across keys.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"tendril/nodeproto"
)

// format stamps the layout of keys and values. Raise it only with a migration.
const format = 1

// Size is the most memory that one write buffer takes. The store's other limits
// follow from it.
type Size int64

// The sizes in use.
const (
	Small Size = 1 << 20
	Large Size = 4 << 20
)

// MaxValue is the largest value, and also the most that shares one sync. It is
// below Badger's own limit for a transaction, 15% of the buffer.
func (s Size) MaxValue() int { return int(s / 8) }

// ErrClosed is returned by every use after Close.
var ErrClosed = errors.New("the store is closed")

// DB is an open store. It is safe for concurrent use.
type DB struct {
	kv   *badger.DB
	dir  string
	size Size

	life   sync.RWMutex // held shared by every use of kv
	closed bool

	mu      sync.Mutex
	waiting []*write
	leading bool

	reclaiming sync.Mutex
	dead       uint64 // bytes trimmed since the last reclaim
}

// Open opens or creates the store in dir. Only one process can hold it.
func Open(dir string, size Size) (*DB, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	db := &DB{dir: dir, size: size}
	// The tables are not counted: a crash in a compaction leaves some twice, and
	// only opening removes those.
	if err := db.checkFree(size.times(toKeep)); err != nil {
		return nil, err
	}
	opts := badger.DefaultOptions(dir).WithLogger(brake{db}).WithMetricsEnabled(false).
		WithSyncWrites(true).WithDetectConflicts(false).
		WithMemTableSize(int64(size)).WithNumMemtables(2).
		WithBaseTableSize(int64(size) / 2).WithBaseLevelSize(2 * int64(size)).
		WithNumLevelZeroTables(2).WithNumLevelZeroTablesStall(8).WithNumCompactors(2).
		WithCompression(options.None).WithBlockCacheSize(0).
		// Every value stays in the tree, so there is no value log to collect.
		WithValueThreshold(int64(size.MaxValue()) + 1).WithValueLogFileSize(1 << 20)
	opts.TableSizeMultiplier = 1
	var err error
	if db.kv, err = openBadger(opts); err != nil {
		return nil, err
	}
	if err = db.checkFormat(); err == nil && db.checkRoom(toGrow) != nil && db.checkRoom(toKeep) == nil {
		err = db.reclaim() // a crash may have come between a trim and its reclaim
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// openBadger tries again for as long as a failure repairs something: a crash can
// leave empty files, and each attempt initialises one of them and then gives up.
func openBadger(opts badger.Options) (*badger.DB, error) {
	for {
		before := countEmptyFiles(opts.Dir)
		kv, err := badger.Open(opts)
		switch {
		case err == nil:
			return kv, nil
		case strings.Contains(err.Error(), "Cannot acquire directory lock"):
			return nil, nodeproto.Refuse(nodeproto.CodeConflict, "another process is already using %s", filepath.Dir(opts.Dir))
		case countEmptyFiles(opts.Dir) >= before:
			return nil, fmt.Errorf("open the store in %s: %w", opts.Dir, err)
		}
	}
}

func countEmptyFiles(dir string) (count int) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Size() == 0 {
			count++
		}
	}
	return count
}

func (db *DB) checkFormat() error {
	meta := NewTable[int](db, "meta")
	stored, found, err := meta.Get("format")
	switch {
	case err != nil:
		return err
	case !found:
		return meta.put(toKeep, "format", format)
	case stored != format:
		return fmt.Errorf("the store in %s has format %d and this program reads %d: it was written by a newer Tendril", db.dir, stored, format)
	}
	return nil
}

// use runs f unless the store is closed, and keeps it open meanwhile.
func (db *DB) use(f func() error) error {
	db.life.RLock()
	defer db.life.RUnlock()
	if db.closed {
		return ErrClosed
	}
	return f()
}

func (db *DB) view(read func(*badger.Txn) error) error {
	return db.use(func() error { return db.kv.View(read) })
}

// Close waits for uses in progress. On a full disk it leaves the files open,
// because closing would write; the next Open recovers them as after a crash.
func (db *DB) Close() error {
	db.life.Lock()
	defer db.life.Unlock()
	wasClosed := db.closed
	db.closed = true
	if wasClosed || db.checkRoom(toKeep) != nil {
		return nil
	}
	return db.kv.Close()
}
