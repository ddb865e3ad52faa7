package proof

import (
	"fmt"
	"time"
)

// Run is how one run of the check has ended.
type Run struct {
	Passed   bool
	ExitCode int
	TimedOut bool
	// Limit names the limit on resources that it ran into, if any.
	Limit    string
	Duration time.Duration
	// Output has the start and the end of what it printed, and LogFile all of it.
	Output, LogFile string
	// RefusedHosts are those that it tried to reach, and may not.
	RefusedHosts []string
	// Sandbox is the report on what was enforced. It is handed on, and decides nothing.
	Sandbox any
}

// A check that was not run has neither passed nor failed.
func (r *Run) passed() bool { return r != nil && r.Passed }
func (r *Run) failed() bool { return r != nil && !r.Passed }

// Outcome completes a sentence that begins with "the check". The run may be nil.
func (r *Run) Outcome() string {
	switch {
	case r == nil:
		return "was not run"
	case r.Passed:
		return "passed"
	case r.TimedOut:
		return "timed out"
	case r.Limit != "":
		return "ran into its limit on " + r.Limit
	}
	return fmt.Sprintf("failed with exit code %d", r.ExitCode)
}
