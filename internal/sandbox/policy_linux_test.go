package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// world makes a tree of files and a policy for it.
func world(t *testing.T) (root string, policy Policy) {
	root = t.TempDir()
	at := func(name string) string { return filepath.Join(root, name) }
	for _, name := range []string{
		"home/key", "real/key", "plain/file", "open/file", "mixed/home/key", "mixed/out/led", "mixed/relay", "mixed/free/file",
	} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(at(name)), 0o700), os.WriteFile(at(name), []byte("0\n"), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{"alias": "real", "mixed/pin/link": "../relay", "open/planted": "../plain"} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(at(link)), 0o700), os.Symlink(target, at(link))); err != nil {
			t.Fatal(err)
		}
	}
	return root, Policy{
		Hidden:   []string{at("home"), at("alias"), at("mixed/home"), at("mixed/later/home")},
		Writable: []string{at("open"), at("mixed"), at("open/planted"), at("home")},
		ReadOnly: []string{at("mixed/out/led"), at("mixed/pin/link")},
	}
}

// stopped checks that the sandbox, and nothing else, stops a probe.
func stopped(t *testing.T, policy Policy, probe, target string) {
	t.Helper()
	c := Command{Argv: probeArgv(probe, target), Policy: policy}
	if output(t, c) == "ok" {
		t.Errorf("%s %s got through", probe, target)
		return
	}
	c.Unconfined = true
	if got := output(t, c); got != "ok" {
		t.Errorf("%s %s fails even unconfined: %s", probe, target, got)
	}
}

func permitted(t *testing.T, policy Policy, probe, target string) {
	t.Helper()
	if got := output(t, Command{Argv: probeArgv(probe, target), Policy: policy}); got != "ok" {
		t.Errorf("%s %s: %s", probe, target, got)
	}
}

func TestFiles(t *testing.T) {
	const changes = "write truncate open-trunc rename remove link chmod fchmod chmod-link chown touch xattr"
	tests := []struct{ path, stopped, permitted string }{
		{"home/key", "read write remove link chmod", ""},
		{"home", "list rename chmod", ""},
		{"alias/key", "read", ""},
		{"real/key", "read", ""},
		{"mixed/home/key", "read write", ""},
		{"mixed/home", "list rename", ""},
		{"mixed/later/home", "mkdir", ""},
		{"plain/file", changes + " lease ioctl", "read"},
		{"plain/new", "write mkdir", ""},
		{"mixed/out/led", changes, "read"},
		{"mixed/out", "rename chmod", "list"},
		{"mixed/relay", "write", "read"},
		{"mixed/pin/link", "write remove", "read"},
		{"mixed/free/file", "", "write remove chmod"},
		{"open/file", "", "read write rename remove chmod fchmod chmod-link chown touch"},
		{"open/new", "", "write mkdir"},
		{"mixed", "", "list"},
		{".", "", "list"},
	}
	eachABI(t, func(t *testing.T) {
		for _, test := range tests {
			for probe := range strings.FieldsSeq(test.stopped) {
				root, policy := world(t)
				stopped(t, policy, probe, filepath.Join(root, test.path))
			}
			for probe := range strings.FieldsSeq(test.permitted) {
				root, policy := world(t)
				permitted(t, policy, probe, filepath.Join(root, test.path))
			}
		}
	})
}

func TestHiddenFolderMadeDuringTheRun(t *testing.T) {
	root := t.TempDir()
	home := filepath.Join(root, "home")
	r := begin(t.Context(), t, Command{Policy: Policy{Hidden: []string{home}}}, "echo ready; read go; cat "+home+"/key")
	r.line()
	if err := errors.Join(os.Mkdir(home, 0o700), os.WriteFile(home+"/key", []byte("secret\n"), 0o600), r.stdin.Close()); err != nil {
		t.Fatal(err)
	}
	if got := r.line(); !strings.Contains(got, "denied") {
		t.Errorf("the program printed %q", got)
	}
}

func TestWorkingFolderInsideHidden(t *testing.T) {
	root, policy := world(t)
	dir := filepath.Join(root, "home/workspace")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	got := output(t, Command{Argv: shell("echo mine > f; cat f ../key 2>/dev/null; true"), Dir: dir, Policy: policy})
	if got != "mine\n" {
		t.Errorf("the program printed %q", got)
	}
}

func TestDevices(t *testing.T) {
	terminal := must(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))
	defer terminal.Close()
	if err := unix.IoctlSetPointerInt(int(terminal.Fd()), unix.TIOCSPTLCK, 0); err != nil {
		t.Fatal(err)
	}
	device := fmt.Sprintf("/dev/pts/%d", must(unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPTN)))
	eachABI(t, func(t *testing.T) {
		stopped(t, Policy{}, "open", device)
		stopped(t, Policy{Writable: []string{"/dev"}}, "write", device)
		permitted(t, Policy{}, "write", os.DevNull)
	})
}

func TestSockets(t *testing.T) {
	dir := t.TempDir()
	stream := must(net.Listen("unix", filepath.Join(dir, "s")))
	defer stream.Close()
	abstract := must(net.Listen("unix", "@"+dir))
	defer abstract.Close()
	datagram := must(net.ListenPacket("unixgram", filepath.Join(dir, "d")))
	defer datagram.Close()
	tcp := must(net.Listen("tcp", "127.0.0.1:0"))
	defer tcp.Close()
	udp := must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer udp.Close()

	online := Policy{Network: true, Writable: []string{dir}}
	eachABI(t, func(t *testing.T) {
		stopped(t, online, "unix", stream.Addr().String())
		stopped(t, online, "unix", abstract.Addr().String())
		stopped(t, online, "pair", datagram.LocalAddr().String())
		stopped(t, Policy{}, "tcp", tcp.Addr().String())
		stopped(t, Policy{}, "udp", udp.LocalAddr().String())
		permitted(t, online, "tcp", tcp.Addr().String())
	})
}

func TestOtherProcesses(t *testing.T) {
	argv := probeArgv("bystander", "")
	bystander := exec.Command(argv[0], argv[1:]...)
	input, ready := must(bystander.StdinPipe()), must(bystander.StdoutPipe())
	if err := bystander.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		input.Close()
		_ = bystander.Wait()
	}()
	must(bufio.NewReader(ready).ReadString('\n'))
	pid := strconv.Itoa(bystander.Process.Pid)
	eachABI(t, func(t *testing.T) {
		for _, probe := range []string{"signal", "tgkill", "ptrace", "limit", "renice"} {
			stopped(t, Policy{}, probe, pid)
		}
		stopped(t, Policy{}, "read", "/proc/"+pid+"/environ")
	})
}

func TestNoPrivileges(t *testing.T) {
	permitted(t, Policy{}, "unprivileged", "")
	if output(t, Command{Argv: probeArgv("unprivileged", ""), Unconfined: true}) == "ok" {
		t.Error("the probe passes unconfined too")
	}
}

func TestOrdinaryWorkGoesOn(t *testing.T) {
	_, policy := world(t)
	eachABI(t, func(t *testing.T) {
		for script, want := range map[string]string{
			"ls / /dev >/dev/null && df / >/dev/null && head -c 8 /proc/meminfo":       "MemTotal",
			`printf '#!/bin/sh\necho ran' > s && chmod +x s && ./s`:                    "ran\n",
			"touch -d @86400 f && cp -p f g && stat -c %Y g":                           "86400\n",
			"mkdir a b && echo x > a/f && tar c a | tar x -C b && mv b/a/f . && cat f": "x\n",
			"sleep 600 & kill $!; wait $! 2>/dev/null; echo $?":                        "143\n",
			"head -c 3 /dev/urandom | wc -c > /dev/stdout":                             "3\n",
		} {
			if got := output(t, Command{Argv: shell(script), Policy: policy}); got != want {
				t.Errorf("%s printed %q, want %q", script, got, want)
			}
		}
	})
}
