package halt_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"tendril/edge/halt"
	"tendril/nodeproto"
)

func TestHaltCancelsWorkAndRefusesChanges(t *testing.T) {
	s := halt.Open(t.TempDir())
	work, _ := s.Begin(nodeproto.OutputSet)
	if !s.Apply(nodeproto.Halt{Halted: true, Epoch: 2}) || !errors.Is(context.Cause(work), nodeproto.ErrHalted) {
		t.Error("the halt did not cancel the work")
	}
	read, err := s.Begin(nodeproto.SensorRead)
	if err != nil {
		t.Fatal(err)
	}
	if s.Apply(nodeproto.Halt{Halted: true, Epoch: 2}) || s.Apply(nodeproto.Halt{Epoch: 2}) || read.Err() != nil {
		t.Error("a repeated halt or an old resume had an effect")
	}
	if _, err := s.Begin(nodeproto.OutputSet); !errors.Is(err, nodeproto.ErrHalted) {
		t.Errorf("a change while halted gave %v", err)
	}
	s.Apply(nodeproto.Halt{Epoch: 3})
	if work, err := s.Begin(nodeproto.OutputSet); err != nil || work.Err() != nil {
		t.Errorf("a change after the resume gave %v", err)
	}
}

func TestStateIsKeptByRenamingOneFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "halt")
	var first os.FileInfo
	for _, order := range []nodeproto.Halt{{}, {Halted: true, Epoch: 1}, {Epoch: 2}} {
		s := halt.Open(dir)
		s.Apply(order)
		if err := s.Save(); err != nil || halt.Open(dir).State() != order {
			t.Fatalf("saved %+v (%v), and read %+v", order, err, halt.Open(dir).State())
		}
		entries, _ := os.ReadDir(dir)
		marker, _ := entries[0].Info()
		if first == nil {
			first = marker
		}
		if len(entries) != 1 || !os.SameFile(first, marker) || marker.Size() != 0 {
			t.Errorf("%+v took new room on the disk", order)
		}
	}
}

func TestAStateThatCannotBeReadIsAHalt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "halt")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if !halt.Open(path).State().Halted {
		t.Error("the node would run")
	}
}
