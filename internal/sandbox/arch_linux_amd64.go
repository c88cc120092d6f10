package sandbox

import "golang.org/x/sys/unix"

const (
	auditArch = unix.AUDIT_ARCH_X86_64
	fcntlCall = unix.SYS_FCNTL
)

func truncateCalls() []uint32 { return []uint32{unix.SYS_TRUNCATE} }

func archRules() []rule {
	return onAll(deny, unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP)
}

func archFileCalls() []fileCall {
	return []fileCall{
		byPath(unix.SYS_OPEN, nil), byPath(unix.SYS_CHMOD, chmod),
		byPath(unix.SYS_CHOWN, chown), byLink(unix.SYS_LCHOWN, chown), byFile(unix.SYS_FCHOWN, chown),
	}
}
