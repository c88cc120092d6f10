package rig

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Disk is a small file system that can really be filled. It needs Linux with user
// namespaces, and no privileges.
type Disk struct {
	t   T
	Dir string
}

// NewDisk makes a disk of this many MiB.
func NewDisk(t T, mebibytes int) *Disk {
	t.Helper()
	dir := t.TempDir()
	// The mount lives in the namespace of a process that waits for this one to end.
	script := fmt.Sprintf(`mount -t tmpfs -o size=%dm disk "$0" && echo ready && read -r _`, mebibytes)
	holder := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", script, dir)
	var complaint strings.Builder
	holder.Stderr = &complaint
	input, inErr := holder.StdinPipe()
	output, outErr := holder.StdoutPipe()
	Check(t, errors.Join(inErr, outErr, holder.Start()))
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatalf("cannot make a small disk (%v): %s", holder.Wait(), &complaint)
	}
	t.Cleanup(func() { _, _ = input.Close(), holder.Wait() })
	return &Disk{t: t, Dir: fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, dir)}
}

// Fill takes every free byte.
func (d *Disk) Fill() {
	d.t.Helper()
	f, err := os.OpenFile(filepath.Join(d.Dir, "filler"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	Check(d.t, err)
	defer f.Close()
	for block := make([]byte, 64<<10); err == nil; {
		_, err = f.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatalf("filling the disk: %v", err)
	}
}

// Free undoes [Disk.Fill].
func (d *Disk) Free() {
	d.t.Helper()
	Check(d.t, os.Remove(filepath.Join(d.Dir, "filler")))
}
