package change

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/proof/check"
	"github.com/nightherd-dev/nightherd/internal/proof/testedits"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// verification gathers the evidence on one workspace's change. [proof.Decide] gives the verdict on it.
type verification struct {
	sandbox   *sandbox.Runner
	call      *node.Call
	workspace *workspace.Workspace
	params    verifyParams
	turn      turn
	previous  previousAttempt
	runner    *check.Runner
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
	v.runner = v.newRunner()
	defer v.runner.Close()
	before, err := v.check(ctx, baselineRequest(w, 0))
	if err != nil {
		return nil, err
	}
	if v.params.baselineOnly {
		v.reportBaseline(before)
		if !before.Passed {
			v.planBaselineRepeats()
		}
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
	if !j.WithoutAgent {
		v.log(fmt.Sprintf("attempt %d: %s", j.Number, j.Finding()))
	}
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
	change, err := v.workspace.Snapshot(ctx, v.sandbox)
	if err != nil {
		return judgement{}, err
	}
	if change.Warnings != "" {
		v.call.Warn("some files are not in the patch: %s", change.Warnings)
	}
	texts, err := v.openTexts(ctx, change)
	if err != nil {
		return judgement{}, err
	}
	split := v.splitChange(change, texts, before)
	j := judgement{change: change, Attempt: proof.Attempt{
		Evidence:      v.inspect(change, split, before),
		RepeatCommand: v.params.repeatCommand(v.workspace.Source),
		Check:         v.params.check.Line,
		Number:        v.previous.number + 1,
		Limit:         v.params.attempts,
		WithoutAgent:  change.Given && !v.turn.happened,
		Repeated:      change.Tree == v.previous.tree,
		Stat:          change.Stat,
		Cost:          v.previous.cost.Plus(v.turn.cost),
	}}
	if verdict := j.Verdict(); verdict == proof.Unchanged || verdict == proof.Protected || verdict == proof.Blocked {
		return j, texts.err
	}
	err = v.gather(ctx, &j, split, texts)
	return j, err
}

// inspect returns the evidence that needs no further run of the check.
func (v *verification) inspect(change *workspace.Change, split testedits.Split, before *proof.Run) proof.Evidence {
	e := proof.Evidence{
		Changed:      !v.workspace.IsEmpty(change),
		Before:       before,
		RequireProof: v.params.requireProof,
		Interruption: v.turn.interruption,
	}
	if e.Interruption == nil {
		e.Question = proof.Question(v.turn.output)
	}
	for _, f := range change.Files {
		switch {
		case f.From != "" && workspace.Matches(v.params.protect, f.From):
			e.Protected = append(e.Protected, f.From)
		case workspace.Matches(v.params.protect, f.Path):
			e.Protected = append(e.Protected, f.Path)
		}
	}
	for _, refusal := range refusalsOf(change) {
		e.Uncommittable = append(e.Uncommittable, refusal.String())
	}
	for _, edit := range split.Edits {
		e.TestEdits = append(e.TestEdits, edit.Path)
	}
	return e
}

// refusalsOf returns what keeps a change from being committed. That is no fault of work that the user's own git has stored.
func refusalsOf(change *workspace.Change) []workspace.Refusal {
	if change.Given {
		return nil
	}
	return change.Refusals
}

// leaveOutStrayFiles finds the user's untracked files that a change passes without. The run
// without them becomes the evidence, since that is what will be committed.
func (v *verification) leaveOutStrayFiles(ctx context.Context, j *judgement) error {
	stray := v.workspace.StrayFiles(j.change, slices.Concat(testedits.Patterns(), v.params.tests))
	leftOut, err := proof.Unneeded(stray, func(files []string) (bool, error) {
		tree, err := v.workspace.WithoutUntracked(ctx, j.change.WorkingTree, files)
		if err != nil {
			return false, err
		}
		run, err := v.check(ctx, check.Request{Tree: tree, Name: "without-untracked", Watch: changedPaths(j.change)})
		if err != nil || !j.HoldsIn(run) {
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
