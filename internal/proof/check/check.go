// Package check runs the user's check on a version of a workspace's files, in a fresh sandbox.
//
// Every run is recorded under the check, the files and the run's number, and is never made twice.
// So the copies of a repository share one baseline, a resumed execution repeats nothing, and a
// flaky check gets no second chance on the same files.
package check

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"github.com/nightherd-dev/nightherd/internal/proof/results"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// Check is a shell line that exits with 0 if a change is right.
type Check struct {
	Line string
	// Programs are those that the line names.
	Programs []string
	// Folder is where it runs, below the top of the repository.
	Folder string
	Env    map[string]string
	// JUnit has patterns for the JUnit XML files that it writes, where those are in no usual place.
	JUnit   []string
	Level   sandbox.Level
	Timeout time.Duration
	Limits  sandbox.Limits
	// Hidden are host paths that it must not see, except for a folder named Spared in them.
	Hidden []string
	Spared string
}

// Request asks for one run.
type Request struct {
	// Tree has the files, in their working form.
	Tree string
	// Number tells repeats apart.
	Number int
	// Only, if set, holds the tests that matter. Such a run uses the checkout that an earlier one has kept.
	Only []results.Test

	// Keep keeps the checkout until the runner is closed.
	Keep bool `json:"-"`
	// Watch lists the files of which the outcome says whether the check opened them.
	Watch []string `json:"-"`
	// InAdvance is set if the outcome is only recorded, for a later request to find.
	InAdvance bool `json:"-"`
	// Name starts the name of the log file.
	Name string `json:"-"`
}

// Outcome is how one run of a check ended.
type Outcome struct {
	Process *sandbox.Result
	// Output has the start and the end of both streams, and Log is the file with all of it.
	Output, Log string
	Results     results.Report
	// InSetup is set if the project's setup has failed. All else is then about that.
	InSetup bool
	// Warm is set if the run has started with the output of an earlier build.
	Warm bool
	// InAdvance is as in the request. Such a run may still have to be made again, cold.
	InAdvance bool
	// Unopened lists the watched files that the check never opened.
	Unopened []string
	// HookResult is what a hook has left. See [workspace.Staged.HookResult].
	HookResult []byte
	// Adjustments are those that the project's test runners have turned out to need.
	Adjustments []results.Adjustment
	// needed is a further one, without which this run says nothing.
	needed results.Adjustment
}

// Passed reports whether the check ran to its end and exited with 0.
func (o *Outcome) Passed() bool {
	return o.Process.ExitCode == 0 && !o.Process.TimedOut && !o.Process.Stopped && o.Process.Limit == ""
}

// Runner runs one check for one workspace. It is not safe for concurrent use, but several runners may share a workspace.
type Runner struct {
	sandbox   *sandbox.Runner
	redactor  *secret.Redactor
	workspace *workspace.Workspace
	check     Check

	adjustments []results.Adjustment
	// baseline is the outcome of the first run on the starting commit, once that has been asked for.
	baseline *Outcome
	// warmWorks is set once a warm run has passed.
	warmWorks bool
	// kept holds a checkout for each tree that is going to be used again.
	kept map[string]*workspace.Checkout
	// staged holds the checkouts for hooks.
	staged map[string]*workspace.Staged
}

// NewRunner returns a runner, which the caller must close.
func NewRunner(s *sandbox.Runner, redactor *secret.Redactor, w *workspace.Workspace, check Check) *Runner {
	return &Runner{
		sandbox: s, redactor: redactor, workspace: w, check: check,
		kept: map[string]*workspace.Checkout{}, staged: map[string]*workspace.Staged{},
	}
}

// Close removes the checkouts that were kept.
func (r *Runner) Close() {
	for _, checkout := range r.kept {
		checkout.Remove()
	}
	for _, staged := range r.staged {
		staged.Remove()
	}
	clear(r.kept)
	clear(r.staged)
}

// Run returns the outcome of a run. It waits if another runner is making the same one.
func (r *Runner) Run(ctx context.Context, request Request) (*Outcome, error) {
	key, err := r.key(request)
	if err != nil {
		return nil, err
	}
	dir := r.workspace.RunsDir(request.Tree)
	outcome, err := recorded(ctx, filepath.Join(dir, key), func(earlier *Outcome) (*Outcome, error) {
		if earlier != nil && (!earlier.InAdvance || !r.needsColdRun(request, earlier)) {
			return earlier, nil
		}
		return r.runAdjusted(ctx, request, key, filepath.Join(dir, request.Name+"-"+key+".log"), earlier != nil)
	})
	if err != nil {
		return nil, err
	}
	r.learnFrom(request, outcome)
	return outcome, nil
}

func (r *Runner) key(request Request) (string, error) {
	names := make([]results.Test, len(request.Only))
	for i, test := range request.Only {
		names[i].Name = test.Name
	}
	request.Only = names
	identity, err := json.Marshal([]any{r.check, r.workspace.Project.Settings, request})
	return fmt.Sprintf("%.8x", sha256.Sum256(identity)), err
}

// runAdjusted makes a run. It makes it again for as long as a test runner rejects how it was asked to report,
// and if it may have gone wrong by starting warm.
func (r *Runner) runAdjusted(ctx context.Context, request Request, key, log string, cold bool) (*Outcome, error) {
	for {
		checkout, warm, err := r.checkOut(ctx, request, key, cold)
		if err != nil {
			return nil, err
		}
		outcome, err := r.runWatched(ctx, checkout, request, log)
		if err != nil {
			r.discard(checkout, request)
			return nil, err
		}
		outcome.Warm = warm
		outcome.InAdvance = request.InAdvance
		switch {
		case outcome.needed != "":
			r.adjustments = append(r.adjustments, outcome.needed)
		case r.needsColdRun(request, outcome):
			cold = true
		default:
			return outcome, r.keepIfUseful(ctx, checkout, request, key, outcome)
		}
		r.discard(checkout, request)
	}
}

// checkOut returns the checkout for a run, and whether it has just been given the output of another's build.
func (r *Runner) checkOut(ctx context.Context, request Request, key string, cold bool) (_ *workspace.Checkout, warm bool, _ error) {
	if kept := r.kept[request.Tree]; kept != nil && request.Only != nil {
		return kept, false, nil
	}
	checkout, err := r.workspace.CheckOut(ctx, request.Tree, key)
	if err != nil {
		return nil, false, err
	}
	warm, err = r.startFromBuild(ctx, checkout, request, cold)
	if err == nil {
		return checkout, warm, nil
	}
	checkout.Remove()
	if cold || ctx.Err() != nil {
		return nil, false, err
	}
	// The disk may have no room for the copy. The run then only takes longer.
	return r.checkOut(ctx, request, key, true)
}

// keepIfUseful removes a checkout after its run, unless a later run can use it.
func (r *Runner) keepIfUseful(ctx context.Context, checkout *workspace.Checkout, request Request, key string, outcome *Outcome) error {
	// A compiler that was killed may have left half of an object.
	wasKilled := outcome.Process.TimedOut || outcome.Process.Limit != ""
	switch {
	case r.kept[request.Tree] == nil && (request.Keep || request.Only != nil):
		r.kept[request.Tree] = checkout
	case r.isBaseline(request) && !wasKilled:
		return checkout.KeepAsBaseline(ctx, key)
	default:
		r.discard(checkout, request)
	}
	return nil
}

func (r *Runner) discard(checkout *workspace.Checkout, request Request) {
	if r.kept[request.Tree] != checkout {
		checkout.Remove()
	}
}
