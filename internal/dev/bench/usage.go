package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"tidemark/internal/dev/testenv"
)

// peakMemory returns a running process's peak resident memory in MB, or 0 where there is no /proc.
// The kernel's figure at exit will not do: it starts from the peak of the process that started it.
func peakMemory(process *testenv.Process) float64 {
	return float64(process.Status("VmHWM")) * 1024 / 1e6
}

// watchMemory waits for the process, and returns its peak.
func watchMemory(process *testenv.Process) (peak float64) {
	for {
		peak = max(peak, peakMemory(process))
		select {
		case <-process.Exited():
			return peak
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// processorTime returns a running process's user and system time. It does not ask the process, which would add to that.
func processorTime(process *testenv.Process) (time.Duration, error) {
	const userField, tick = 13, 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process.Process.Pid))
	if err != nil {
		return 0, err
	}
	var user, system int64
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[userField:], " "), &user, &system)
	return time.Duration(user+system) * tick, err
}
