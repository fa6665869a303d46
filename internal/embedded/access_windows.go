package embedded

import (
	"context"
	"os/exec"
	"syscall"
)

type access struct{}

func (*cluster) grant() error { return nil }

// confine keeps Ctrl-C from reaching the program before the workers have finished.
func (*cluster) confine(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func (c *cluster) interrupt(*exec.Cmd) error { return c.stop(context.Background()) }

func (*cluster) close() {}
