package sandbox

import (
	"fmt"
	"strings"
	"time"
)

// Ceiling is the most that one step may have in restricted mode.
type Ceiling struct {
	Memory    int64 // bytes
	Processes int
	Time      time.Duration
}

// threadsPerProcess gives the ceiling on threads from that on processes.
const threadsPerProcess = 8

// apply brings a step's limits down to the ceiling, and fills in those that it has left open. It returns
// a warning if the step asked for more. A step with no sandbox is passed over, since it could escape any limit.
func (c *Ceiling) apply(spec *Spec) (warning string) {
	if c == nil || spec.Level == None {
		return ""
	}
	var lowered []string
	if lower(&spec.Limits.Memory, c.Memory) {
		lowered = append(lowered, fmt.Sprintf("%d MiB of memory (restricted.maxMemoryMB)", c.Memory>>20))
	}
	if lower(&spec.Limits.Processes, c.Processes) {
		lowered = append(lowered, fmt.Sprintf("%d processes (restricted.maxProcesses)", c.Processes))
	}
	if lower(&spec.Limits.Threads, threadsPerProcess*c.Processes) {
		lowered = append(lowered, fmt.Sprintf("%d threads (restricted.maxProcesses)", spec.Limits.Threads))
	}
	if lower(&spec.Timeout, c.Time) {
		lowered = append(lowered, fmt.Sprintf("%v (restricted.timeoutSeconds)", c.Time))
	}
	if lowered == nil {
		return ""
	}
	return "restricted mode gave the step only " + strings.Join(lowered, ", ")
}

// lower sets a limit to most if it is higher, or if it is zero, which means no limit. It reports whether it was higher.
func lower[T int | int64 | time.Duration](limit *T, most T) bool {
	wasHigher := *limit > most
	if wasHigher || *limit == 0 {
		*limit = most
	}
	return wasHigher
}
