package main

import (
	"time"

	"tidemark/internal/testenv"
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
