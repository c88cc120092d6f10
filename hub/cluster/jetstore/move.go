package jetstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"tendril/hub/cluster/jet"
	"tendril/hub/cluster/lease"
	"tendril/internal/store"
	"tendril/nodeproto"
)

// Borrow opens the store of a cluster whose hubs are all stopped, for as long as use runs.
func Borrow(ctx context.Context, conn *jet.Conn, use func(*store.DB) error) error {
	s, err := Prepare(ctx, conn)
	if err != nil {
		return err
	}
	l, err := lease.Open(ctx, conn)
	if err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, l.Life*3/2)
	defer cancel()
	term, err := l.Acquire(waiting, "a command that has the store to itself")
	if errors.Is(err, context.DeadlineExceeded) {
		return nodeproto.Refuse(nodeproto.CodeConflict, "a hub is using the cluster's store: stop all the hubs first")
	} else if err != nil {
		return err
	}
	defer term.Release()
	defer context.AfterFunc(ctx, func() { term.End(context.Cause(ctx)) })()
	db, err := s.Open(term)
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}

// MoveIn copies the store of a stopped hub, in dir, to a cluster that has none.
// It then renames dir to aside, so that no hub runs on the old copy by mistake.
func MoveIn(ctx context.Context, conn *jet.Conn, dir string) (aside string, err error) {
	if _, err := os.Stat(dir); err != nil {
		return "", fmt.Errorf("there is no store to move: %w", err)
	}
	local, err := store.Open(dir, store.Large)
	if err != nil {
		return "", err
	}
	err = Borrow(ctx, conn, func(shared *store.DB) error { return transfer(local, shared) })
	if err = errors.Join(err, local.Close()); err != nil {
		return "", err
	}
	aside = dir + ".moved-" + time.Now().Format("20060102-150405")
	return aside, os.Rename(dir, aside)
}

func transfer(from, to *store.DB) error {
	r, w := io.Pipe()
	exported := make(chan struct{})
	go func() {
		defer close(exported)
		w.CloseWithError(from.Export(w))
	}()
	err := to.Import(r)
	r.CloseWithError(err)
	<-exported
	if nodeproto.Is(err, nodeproto.CodeConflict) {
		return nodeproto.Refuse(nodeproto.CodeConflict, "the cluster already has a store: to start afresh, give the cluster another name")
	}
	return err
}
