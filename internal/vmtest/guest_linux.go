package vmtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// moduleList is a file in the guest's root: a module's path and parameters on each line.
const moduleList = "modules"

// runInit runs the test in a child, so that even a crash ends in a verdict and
// a power-off. It does not return.
func runInit() {
	err := prepare()
	if err == nil {
		test := exec.Command(os.Args[0], os.Args[1:]...)
		test.Stdout, test.Stderr = os.Stdout, os.Stderr
		err = test.Run()
	}
	if err != nil {
		fmt.Println("vmtest:", err)
	} else {
		fmt.Println(passed)
	}
	_ = unix.IoctlSetInt(unix.Stdout, unix.TCSBRK, 1) // waits until the console has sent it all
	panic(unix.Reboot(unix.LINUX_REBOOT_CMD_POWER_OFF))
}

func prepare() error {
	for dir, kind := range map[string]string{"/dev": "devtmpfs", "/proc": "proc", "/sys": "sysfs", "/tmp": "tmpfs"} {
		if err := errors.Join(os.MkdirAll(dir, 0o755), unix.Mount(kind, dir, kind, 0, "")); err != nil {
			return fmt.Errorf("mount %s: %w", dir, err)
		}
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("raise the loopback interface: %w", err)
	}
	list, err := os.ReadFile("/" + moduleList)
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(list)) {
		path, params, _ := strings.Cut(strings.TrimSpace(line), " ")
		// Two modules may need the same third.
		if err := load(path, params); err != nil && !errors.Is(err, unix.EEXIST) {
			return fmt.Errorf("load %s: %w", path, err)
		}
	}
	return nil
}

func load(path, params string) error {
	module, err := os.Open(path)
	if err != nil {
		return err
	}
	defer module.Close()
	flags := 0
	if filepath.Ext(path) != ".ko" {
		flags = unix.MODULE_INIT_COMPRESSED_FILE
	}
	return unix.FinitModule(int(module.Fd()), params, flags)
}

func raiseLoopback() error {
	socket, socketErr := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	request, requestErr := unix.NewIfreq("lo")
	if err := errors.Join(socketErr, requestErr); err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request), unix.Close(socket))
}
