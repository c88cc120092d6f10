//go:build unix

package machine

import "syscall"

// Freeze stops the tree dead, and leaves its connections open.
func (t Tree) Freeze() { t.Signal(syscall.SIGSTOP) }
