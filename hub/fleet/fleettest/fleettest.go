// Package fleettest makes fleets for tests.
package fleettest

import (
	"log/slog"
	"testing"

	"tendril/hub/audit"
	"tendril/hub/fleet"
	"tendril/hub/history"
	"tendril/internal/blob"
	"tendril/internal/keys"
	"tendril/internal/store"
	"tendril/nodeproto"
)

// Open returns an empty fleet on a real store. Its recorder is a [history.Store].
func Open(t testing.TB) *fleet.Fleet {
	t.Helper()
	db, err := store.Open(t.TempDir(), store.Small)
	if err != nil {
		t.Fatal(err)
	}
	log := slog.New(slog.DiscardHandler)
	trail := audit.New(t.TempDir(), log)
	t.Cleanup(func() { _, _ = trail.Close(), db.Close() })
	f, err := fleet.Open(fleet.Options{
		Store: db, Blobs: blob.New(t.TempDir(), nodeproto.MaxBlob), Audit: trail, Log: log, GrantKey: keys.New(), Recorder: history.Open(db),
	})
	if err != nil {
		t.Fatal(err)
	}
	return f
}
