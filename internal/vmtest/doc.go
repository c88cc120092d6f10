// Package vmtest runs a test against a real Linux kernel, so that a driver meets
// real device files with no hardware. It boots the kernel that
// .ci/deps/kernel.sh unpacks, in QEMU, with the test's own binary as init.
package vmtest
