package sandbox

import (
	"slices"

	"golang.org/x/sys/unix"
)

const (
	auditArch = unix.AUDIT_ARCH_ARM
	fcntlCall = unix.SYS_FCNTL64
)

func truncateCalls() []uint32 { return []uint32{unix.SYS_TRUNCATE, unix.SYS_TRUNCATE64} }

func archRules() []rule {
	const cacheFlush, setTLS, getTLS = 0xf0002, 0xf0005, 0xf0006
	return slices.Concat(
		onAll(allow, cacheFlush, setTLS, getTLS),
		onAll(absent, unix.SYS_UTIMENSAT_TIME64),                       // C libraries fall back on utimensat
		[]rule{on(unix.SYS_FCNTL, allow, condition{1, ^uint32(7), 0})}, // the commands below F_SETOWN
		onAll(deny, unix.SYS_FCNTL, unix.SYS_UTIMES, unix.SYS_FUTIMESAT, unix.SYS_CHOWN, unix.SYS_LCHOWN, unix.SYS_FCHOWN,
			unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMTIMEDOP_TIME64))
}

func archFileCalls() []fileCall {
	return []fileCall{
		byPath(unix.SYS_OPEN, nil), byPath(unix.SYS_CHMOD, chmod),
		byPath(unix.SYS_CHOWN32, chown), byLink(unix.SYS_LCHOWN32, chown), byFile(unix.SYS_FCHOWN32, chown),
	}
}
