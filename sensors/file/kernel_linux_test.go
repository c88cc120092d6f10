//go:build real

package file_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"tendril/nodeproto"
	"tendril/sensors/file"
	"tendril/sensors/sensorstest"
)

// isolated runs test in a process with mounts and a network of its own, on a
// newly mounted file system.
func isolated(t *testing.T, kind, options string, test func(dir string)) {
	if dir := os.Getenv("MOUNT_AT"); dir != "" {
		if err := syscall.Mount("none", dir, kind, 0, options); err != nil {
			t.Fatal(err)
		}
		test(dir)
		return
	}
	cmd := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "MOUNT_AT="+t.TempDir())
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		Unshareflags: syscall.CLONE_NEWNET, // once our user is mapped, so that it owns the interfaces
		UidMappings:  []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings:  []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func setAndRead(t *testing.T, dir, path string, levels ...float64) {
	d := sensorstest.Open[device](t, file.Open, dir, "path: "+path)
	for _, level := range levels {
		err := d.Set(t.Context(), nodeproto.Level(level))
		if got, _ := d.Read(t.Context()); err != nil || got["value"] != level {
			t.Errorf("Set(%v) = %v, and then it reads %v", level, err, got)
		}
	}
}

func TestFullDisk(t *testing.T) {
	isolated(t, "tmpfs", "size=64k", func(dir string) {
		write(t, filepath.Join(dir, "f"), "1\n")
		if err := os.WriteFile(filepath.Join(dir, "filler"), make([]byte, 1<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("the disk is not full: %v", err)
		}
		setAndRead(t, dir, "f", 255, 0)
	})
}

func TestSysfs(t *testing.T) {
	isolated(t, "sysfs", "", func(dir string) { setAndRead(t, dir, "class/net/lo/mtu", 1500, 20000) })
}
