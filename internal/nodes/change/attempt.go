package change

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// verification gathers the evidence on one workspace's change. [proof.Decide] gives the verdict on it.
type verification struct {
	checker   workspace.Checker
	call      *node.Call
	workspace *workspace.Workspace
	params    verifyParams
	turn      turn
	previous  previousAttempt
	// logDir takes the output of the check.
	logDir string
}

// judgement is an attempt, with the change that it is about.
type judgement struct {
	proof.Attempt
	change *workspace.Change
	// Of the user's untracked files that are no part of the change, the check needs those in
	// needed, and passes without those in leftOut.
	needed, leftOut []string
}

// run returns the fields that the item gains.
func (v *verification) run(ctx context.Context) (*value.Object, error) {
	w := v.workspace
	unlock, err := w.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	baseline, err := v.checker.Baseline(ctx, w, v.params.check)
	if err != nil {
		return nil, err
	}
	before := v.runOf(baseline)
	if v.params.baselineOnly {
		v.reportBaseline(before)
		return value.NewObject("workspace", w.ID, "before", runField(before), "feedback", nil), nil
	}

	if err := w.ClearProved(); err != nil {
		return nil, err
	}
	j, err := v.judge(ctx, before)
	if err != nil {
		return nil, err
	}
	if j.Verdict() == proof.Passed {
		if err := v.leaveOutStrayFiles(ctx, &j); err != nil {
			return nil, err
		}
		if err := w.SetProved(j.change, workspace.Proof{LeftOut: j.leftOut}); err != nil {
			return nil, err
		}
	}
	v.log(fmt.Sprintf("attempt %d: %s", j.Number, j.Finding()))
	return judgementFields(w, j), nil
}

func (v *verification) reportBaseline(before *proof.Run) {
	const notExecutable, notFound = 126, 127
	if before.ExitCode == notExecutable || before.ExitCode == notFound {
		v.call.Warn("the check could not run a program: %.300s", strings.TrimSpace(before.Output))
	}
	v.log("without a change, the check " + before.Outcome())
}

func (v *verification) log(text string) {
	if len(v.call.Input) > 1 {
		text = v.workspace.ID + ": " + text
	}
	v.call.Report(node.Event{Kind: node.Log, Text: text})
}

// judge reads the change, and runs the checks that can decide anything.
func (v *verification) judge(ctx context.Context, before *proof.Run) (judgement, error) {
	change, err := v.workspace.Snapshot(ctx, v.checker.Sandbox)
	if err != nil {
		return judgement{}, err
	}
	if change.Warnings != "" {
		v.call.Warn("some files are not in the patch: %s", change.Warnings)
	}
	testEdits := v.workspace.TestEdits(ctx, change, v.params.check, v.params.tests)
	j := judgement{change: change, Attempt: proof.Attempt{
		Evidence: v.inspect(change, testEdits, before),
		Check:    v.params.check.Line,
		Number:   v.previous.number + 1,
		Limit:    v.params.attempts,
		Repeated: change.Tree == v.previous.tree,
		Stat:     change.Stat,
		Cost:     v.previous.cost.Plus(v.turn.cost),
	}}
	if verdict := j.Verdict(); verdict == proof.Unchanged || verdict == proof.Protected {
		return j, nil
	}
	// A flaky check must not get a second chance on the same files.
	if j.Repeated && v.previous.after != nil {
		j.After = v.previous.after
		j.WithOriginalTests = v.previous.withOriginalTests
		return j, nil
	}

	if j.After, err = v.check(ctx, change.WorkingTree, "after.log"); err != nil {
		return j, err
	}
	if !j.After.Passed || len(testEdits) == 0 || v.params.allowTestEdits {
		return j, nil
	}
	tree, err := v.workspace.Undo(ctx, change, testEdits)
	if err != nil {
		return j, err
	}
	j.WithOriginalTests, err = v.check(ctx, tree, "original-tests.log")
	return j, err
}

// inspect returns the evidence that needs no further run of the check.
func (v *verification) inspect(change *workspace.Change, testEdits []workspace.File, before *proof.Run) proof.Evidence {
	e := proof.Evidence{Changed: !v.workspace.IsEmpty(change), Before: before, Interruption: v.turn.interruption}
	for _, f := range change.Files {
		switch {
		case f.From != "" && workspace.Matches(v.params.protect, f.From):
			e.Protected = append(e.Protected, f.From)
		case workspace.Matches(v.params.protect, f.Path):
			e.Protected = append(e.Protected, f.Path)
		}
	}
	for _, refusal := range change.Refusals {
		e.Uncommittable = append(e.Uncommittable, refusal.String())
	}
	for _, f := range testEdits {
		e.TestEdits = append(e.TestEdits, f.Path)
	}
	return e
}

// leaveOutStrayFiles finds the user's untracked files that a change passes without. The run
// without them becomes the evidence, since that is what will be committed.
func (v *verification) leaveOutStrayFiles(ctx context.Context, j *judgement) error {
	stray := v.workspace.StrayFiles(j.change, v.params.tests)
	trials := 0
	leftOut, err := proof.Unneeded(stray, func(files []string) (bool, error) {
		tree, err := v.workspace.WithoutUntracked(ctx, j.change.WorkingTree, files)
		if err != nil {
			return false, err
		}
		trials++
		run, err := v.check(ctx, tree, fmt.Sprintf("without-untracked-%d.log", trials))
		if err != nil || !run.Passed {
			return false, err
		}
		j.After = run
		return true, nil
	})
	if err != nil {
		return fmt.Errorf("%w. The change is in %s", err, v.workspace.PatchFile())
	}
	j.leftOut = leftOut
	j.needed = slices.DeleteFunc(stray, func(file string) bool {
		_, found := slices.BinarySearch(leftOut, file)
		return found
	})
	return nil
}

func (v *verification) check(ctx context.Context, tree, logName string) (*proof.Run, error) {
	outcome, err := v.checker.Run(ctx, v.workspace, v.params.check, tree, filepath.Join(v.logDir, logName))
	if err != nil {
		return nil, err
	}
	return v.runOf(outcome), nil
}

func (v *verification) runOf(o *workspace.Outcome) *proof.Run {
	return &proof.Run{
		Passed:       o.Passed(),
		ExitCode:     o.Process.ExitCode,
		TimedOut:     o.Process.TimedOut,
		Limit:        o.Process.Limit,
		Duration:     o.Process.Duration,
		Output:       o.Output,
		LogFile:      o.Log,
		RefusedHosts: o.Process.Refused,
		Sandbox:      isolation.Report(v.call, o.Process),
	}
}

// filesLeftOut lists the files in which the user's working tree has something that the commit will not.
func (j judgement) filesLeftOut(w *workspace.Workspace) []string {
	return slices.Concat(w.Uncommitted, j.leftOut)
}

// summaryForUser adds to the summary what it may not tell others: the names of the user's own files.
func (j judgement) summaryForUser(w *workspace.Workspace) string {
	rows := []string{j.Summary()}
	if len(j.needed) > 0 {
		rows = append(rows, proof.Row("Taken in", "untracked files that the check needs: "+strings.Join(j.needed, ", ")))
	}
	if len(j.leftOut) > 0 {
		rows = append(rows, proof.Row("Left out", "untracked files that are no part of the work: "+proof.AbridgeTo(j.leftOut, 50)))
	}
	if len(w.Uncommitted) > 0 {
		rows = append(rows, proof.Row("Left out", "uncommitted changes to "+proof.Abridge(w.Uncommitted)))
	}
	return strings.Join(rows, "\n")
}
