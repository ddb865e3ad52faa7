package proof

import (
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/proof/results"
)

// Run is how one run of the check has ended.
type Run struct {
	Passed   bool
	ExitCode int
	TimedOut bool
	// InSetup is set if the project's setup has failed, so that the check itself never began.
	InSetup bool
	// Limit names the limit on resources that it ran into, if any.
	Limit    string
	Duration time.Duration
	// Output has the start and the end of what it printed, and LogFile all of it.
	Output, LogFile string
	// RefusedHosts are those that it tried to reach, and may not.
	RefusedHosts []string
	// Sandbox is the report on what was enforced. It is handed on, and decides nothing.
	Sandbox any
	// Results has each test's result, as far as the check's runners report them.
	Results results.Report
	// Unopened lists the changed files that the check never opened.
	Unopened []string

	// These are worked out from Results when they are first needed.
	statuses   map[string]results.Status
	anyFailure *bool
}

// passed is false for a check that was not run.
func (r *Run) passed() bool { return r != nil && r.Passed }

// Outcome completes a sentence that begins with "the check". The run may be nil.
func (r *Run) Outcome() string {
	switch {
	case r == nil:
		return "was not run"
	case r.Passed:
		return "passed"
	case r.InSetup:
		return "could not begin, since its setup " + r.failure()
	}
	return r.failure()
}

func (r *Run) failure() string {
	switch {
	case r.TimedOut:
		return "timed out"
	case r.Limit != "":
		return "ran into its limit on " + r.Limit
	}
	return fmt.Sprintf("failed with exit code %d", r.ExitCode)
}
