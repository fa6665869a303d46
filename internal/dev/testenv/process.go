package testenv

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
)

// Output collects text from several goroutines.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Process is a child that does not outlive this process, where the system can see to that.
type Process struct {
	*exec.Cmd
	output Output
	exited chan struct{}
}

// StartProcess starts a command and collects what it prints.
func StartProcess(command *exec.Cmd) (*Process, error) {
	p := &Process{Cmd: command, exited: make(chan struct{})}
	command.Stdout = &p.output
	command.Stderr = &p.output
	killWithParent(command)
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // The parent whose death counts is the starting thread.
		defer close(p.exited)
		err := command.Start()
		started <- err
		if err == nil {
			_ = command.Wait() // ProcessState has the result.
		}
	}()
	return p, <-started
}

// Output returns what the process has printed so far.
func (p *Process) Output() string { return p.output.String() }

// Exited is closed once the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Kill ends the process at once, and waits for it.
func (p *Process) Kill() {
	_ = p.Process.Kill() // It may have ended already.
	<-p.exited
}

// Status returns a figure of /proc/PID/status, or 0 where there is none. Sizes are in KiB.
func (p *Process) Status(name string) (figure int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	_, rest, _ := strings.Cut(string(status), name+":")
	_, _ = fmt.Sscan(rest, &figure)
	return figure
}
