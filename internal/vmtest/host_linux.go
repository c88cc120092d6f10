package vmtest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tendril/internal/peers"
)

const (
	// inGuest is an environment variable that the kernel's command line sets.
	inGuest = "TENDRIL_IN_VM"
	// passed is what init prints last if the test passed.
	passed = "vmtest: passed"
	// timeout bounds the test in the guest; the machine gets twice as long.
	timeout = 2 * time.Minute
)

// Run runs body as root in a virtual machine with the modules loaded, and fails
// t if it fails there. A module may carry parameters, as in "vivid n_devs=1".
//
// The whole test function runs again in the guest, so Run should be all that a
// top-level test does. The guest has /dev, /proc, /sys and /tmp and loopback, and
// no shell or test data. Its binary is built with the tag "real".
func Run(t *testing.T, modules []string, body func(*testing.T)) {
	t.Helper()
	switch {
	case os.Getenv(inGuest) == "":
		boot(t, modules)
	case os.Getpid() == 1:
		runInit()
	default:
		body(t)
	}
}

func boot(t *testing.T, modules []string) {
	t.Helper()
	qemu, kernel := peers.Program(t, "qemu-system-x86_64"), peers.File(t, "kernel/vmlinuz")
	dir := t.TempDir()
	binary, initrd := filepath.Join(dir, "init"), filepath.Join(dir, "initrd")

	// The running binary will not do: with the race detector it needs a C library.
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-tags", "real", "-ldflags=-s", "-o", binary, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64")
	output(t, build)

	var root archive
	root.add("init", read(t, binary))
	var list strings.Builder
	for _, line := range loadOrder(t, modules) {
		path, params, _ := strings.Cut(line, " ")
		root.add(filepath.Base(path), read(t, path))
		fmt.Fprintf(&list, "/%s %s\n", filepath.Base(path), params)
	}
	root.add(moduleList, []byte(list.String()))
	if err := os.WriteFile(initrd, root.finish(), 0o600); err != nil {
		t.Fatal(err)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 2*timeout)
	defer cancel()
	// Emulation needs no /dev/kvm, so it behaves alike on every machine.
	console := output(t, exec.CommandContext(ctx, qemu, "-accel", "tcg", "-m", "512", "-nic", "none",
		"-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot", "-kernel", kernel, "-initrd", initrd, "-append",
		fmt.Sprintf("console=ttyS0 quiet panic=-1 %s=1 -- -test.v -test.timeout=%v -test.run=^%s$", inGuest, timeout, t.Name())))
	t.Logf("the guest's console:\n%s", strings.ReplaceAll(console, "\r", ""))
	if !strings.Contains(console, passed) {
		t.Fatal("the test did not pass in the guest")
	}
}

// loadOrder lists "PATH PARAMETERS" for the modules and all that they need.
func loadOrder(t *testing.T, modules []string) (order []string) {
	t.Helper()
	modprobe, root := peers.Program(t, "modprobe"), peers.File(t, "kernel")
	release, err := os.Readlink(filepath.Join(root, "modules"))
	if err != nil {
		t.Fatal(err)
	}
	for _, module := range modules {
		args := append([]string{"--config", os.DevNull, "--dirname", root, "--set-version", filepath.Base(release), "--show-depends"},
			strings.Fields(module)...)
		for line := range strings.Lines(output(t, exec.CommandContext(t.Context(), modprobe, args...))) {
			if step, ok := strings.CutPrefix(line, "insmod "); ok { // the others are built in
				order = append(order, strings.TrimSpace(step))
			}
		}
	}
	return order
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
