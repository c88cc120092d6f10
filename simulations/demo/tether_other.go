//go:build !linux

package demo

import "syscall"

// tether leaves a child in the terminal's group, so that it ends with the terminal.
func tether() *syscall.SysProcAttr { return nil }
