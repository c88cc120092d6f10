package demo

import "syscall"

// tether has the kernel stop a child when the demo dies, however that happens. In
// a group of its own the child misses Ctrl-C, so the demo can stop things in order.
func tether() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM, Setpgid: true}
}
