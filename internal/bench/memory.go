package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"tidemark/internal/testenv"
)

// watchMemory waits for the process, and returns its peak resident memory in MB, or 0 where there is no /proc.
// The kernel's figure at exit will not do: it starts from the peak of the process that started it.
func watchMemory(process *testenv.Process) (peak float64) {
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Process.Pid))
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		var kilobytes float64
		if _, err := fmt.Sscan(rest, &kilobytes); err == nil {
			peak = kilobytes * 1024 / 1e6
		}
		select {
		case <-process.Exited():
			return peak
		case <-time.After(50 * time.Millisecond):
		}
	}
}
