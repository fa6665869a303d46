//go:build unix && !linux

package embedded

import "syscall"

// dieWithParent has no equivalent here; the next Start stops a server that was left behind.
func dieWithParent(*syscall.SysProcAttr) {}
