//go:build arm64 || riscv64

package sandbox

import "golang.org/x/sys/unix"

const fcntlCall = unix.SYS_FCNTL

func truncateCalls() []uint32 { return []uint32{unix.SYS_TRUNCATE} }

func archRules() []rule { return onAll(deny, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP) }

func archFileCalls() []fileCall { return []fileCall{byFile(unix.SYS_FCHOWN, chown)} }
