package sandbox

import (
	"slices"

	"golang.org/x/sys/unix"
)

// filter closes what this version of Landlock leaves open to a process that has
// no capabilities.
func filter(abi int, network bool) []rule {
	return slices.Concat(archRules(), socketRules(network), fileRules(abi), processRules(abi), controlRules(),
		// These do their work where a filter cannot see it.
		onAll(absent, unix.SYS_IO_URING_SETUP, unix.SYS_CLONE3),
		// These reach what the user's other processes hold, or deep into the kernel.
		onAll(deny, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
			unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMCTL,
			unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
			unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SETNS),
		[]rule{
			// A user namespace comes with capabilities, and a second listener would outrank the referee.
			on(unix.SYS_UNSHARE, deny, has(0, unix.CLONE_NEWUSER)),
			on(unix.SYS_CLONE, deny, has(0, unix.CLONE_NEWUSER)),
			on(unix.SYS_SECCOMP, deny, has(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)),
		})
}

func socketRules(network bool) []rule {
	const kind = 0xf // the type without its flags
	internet := deny
	if network {
		internet = allow
	}
	return []rule{
		on(unix.SYS_SOCKET, internet, is(0, unix.AF_INET)),
		on(unix.SYS_SOCKET, internet, is(0, unix.AF_INET6)),
		on(unix.SYS_SOCKET, allow, is(0, unix.AF_NETLINK), is(2, unix.NETLINK_ROUTE)), // lists the interfaces
		on(unix.SYS_SOCKET, deny),
		// These pairs stay joined, while one for datagrams could be aimed elsewhere.
		on(unix.SYS_SOCKETPAIR, allow, is(0, unix.AF_UNIX), condition{1, kind, unix.SOCK_STREAM}),
		on(unix.SYS_SOCKETPAIR, allow, is(0, unix.AF_UNIX), condition{1, kind, unix.SOCK_SEQPACKET}),
		on(unix.SYS_SOCKETPAIR, deny),
	}
}

func fileRules(abi int) []rule {
	rules := onAll(unsupported, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR)
	if abi < abiTruncate {
		rules = slices.Concat(rules, onAll(deny, truncateCalls()...), onAll(absent, unix.SYS_OPENAT2))
	}
	for _, call := range fileCalls() {
		if call.change != nil {
			rules = append(rules, on(call.number, refer))
			continue
		}
		flags := uint32(call.rest)
		rules = append(rules,
			// Before abiTruncate, an open that is not for writing could still truncate.
			on(call.number, deny, condition{flags, unix.O_ACCMODE | unix.O_TRUNC, unix.O_TRUNC}),
			on(call.number, deny, has(flags, unix.O_ACCMODE)),
			on(call.number, refer, condition{flags, unix.O_ACCMODE | unix.O_PATH | unix.O_DIRECTORY, unix.O_DIRECTORY}))
	}
	return rules
}

// processRules refer the calls whose first argument names a process, unless it is 0.
func processRules(abi int) []rule {
	const ioprioProcess = 1
	rules := []rule{
		on(unix.SYS_SETPRIORITY, allow, is(0, unix.PRIO_PROCESS), is(1, 0)), on(unix.SYS_SETPRIORITY, deny),
		on(unix.SYS_IOPRIO_SET, allow, is(0, ioprioProcess), is(1, 0)), on(unix.SYS_IOPRIO_SET, deny),
	}
	calls := []uint32{
		unix.SYS_PRLIMIT64, unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_SETATTR,
		unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETSCHEDULER,
	}
	if abi < abiSignals {
		rules = append(rules, on(unix.SYS_PIDFD_SEND_SIGNAL, absent))
		calls = append(calls, unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO)
	}
	for _, call := range calls {
		rules = append(rules, on(call, allow, is(0, 0)), on(call, refer))
	}
	return rules
}

// controlRules limit ioctl and fcntl, which can change a file or drive a device
// that is open only for reading, hold up its writers, and send signals.
func controlRules() []rule {
	const (
		family           = 0xff00
		terminal, socket = 0x5400, 0x8900
		setOwner         = 0x8901 // FIOSETOWN
	)
	return []rule{
		on(unix.SYS_IOCTL, deny, is(1, setOwner)),
		on(unix.SYS_IOCTL, deny, is(1, unix.SIOCSPGRP)),
		on(unix.SYS_IOCTL, deny, is(1, unix.TIOCSTI)),
		on(unix.SYS_IOCTL, allow, condition{1, family, terminal}),
		on(unix.SYS_IOCTL, allow, condition{1, family, socket}),
		on(unix.SYS_IOCTL, unsupported),
		on(fcntlCall, deny, is(1, unix.F_SETLEASE)),
		on(fcntlCall, deny, is(1, unix.F_SETOWN)),
		on(fcntlCall, deny, is(1, unix.F_SETOWN_EX)),
	}
}
