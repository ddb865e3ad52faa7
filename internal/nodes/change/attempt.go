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
	// task is what the agent is to do, or "".
	task string
	// item is the index of the input item.
	item     int
	turn     turn
	previous previousAttempt
	// review is set if the item comes from a reviewer, and not from a new turn of its author.
	review *review
	runner *check.Runner
}

// judgement is an attempt, with the change that it is about.
type judgement struct {
	proof.Attempt
	change *workspace.Change
	// Of the user's untracked files that are no part of the change, the check needs those in
	// needed, and passes without those in leftOut.
	needed, leftOut []string
	// folder is where the check runs, and answer is the last text of the agent.
	folder, answer string
}

// run returns the fields that the item gains.
func (v *verification) run(ctx context.Context) (*value.Object, error) {
	w := v.workspace
	unlock, err := w.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := w.Project.CheckPassed(); err != nil {
		return nil, node.Permanent(err)
	}
	if strings.TrimSpace(v.params.check.Line) == "" {
		if err := v.useProjectsCheck(ctx); err != nil {
			return nil, err
		}
	}
	v.runner = v.newRunner()
	defer v.runner.Close()
	before, err := v.runBaseline(ctx)
	if err != nil {
		return nil, err
	}
	explanation := &value.Object{}
	if v.params.baselineOnly || !v.turn.happened && v.review == nil {
		if explanation, err = v.explainBaseline(ctx, before); err != nil {
			return nil, err
		}
	}
	if v.params.baselineOnly {
		if err := v.checkCommitting(ctx, before); err != nil {
			return nil, err
		}
		if !before.Passed {
			v.planBaselineRepeats()
		}
		return withFields(baselineFields(w, v.params.check, before), v.briefingFields(before), explanation), nil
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
	v.reportAttempt(j.Attempt)
	return judgementFields(w, j), nil
}

// runBaseline runs the check without the change. After an agent's turn that run is usually on record, and is no news.
func (v *verification) runBaseline(ctx context.Context) (*proof.Run, error) {
	request := baselineRequest(v.workspace, 0)
	if v.turn.happened && !v.params.baselineOnly {
		return v.check(ctx, request)
	}
	if v.params.foundIn != "" {
		v.log(fmt.Sprintf("the check is `%s`, chosen because of %s", v.params.check.Line, v.params.foundIn))
	}
	v.reportActivity("running the check " + circumstances(proof.OldCode))
	before, err := v.check(ctx, request)
	if err != nil {
		return nil, err
	}
	const notExecutable = 126
	if before.ExitCode == notExecutable {
		v.call.Warn("the check could not run a program: %.300s", v.call.Redactor.Text(strings.TrimSpace(before.Output)))
	}
	v.reportRun(proof.OldCode, before)
	return before, nil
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
	change, hook, err := v.passPreCommit(ctx, change)
	if err != nil {
		return judgement{}, err
	}
	texts, err := v.openTexts(ctx, change)
	if err != nil {
		return judgement{}, err
	}
	split := v.splitChange(change, texts, before)
	v.allowMergedEdits(change, split)
	j := judgement{change: change, Attempt: v.newAttempt(change), folder: v.params.check.Folder, answer: v.turn.output}
	j.Evidence = v.inspect(change, split, before)
	j.Hook = hook
	if verdict := j.Verdict(); verdict == proof.Unchanged || verdict == proof.Protected || verdict == proof.Blocked || j.HookFailed() {
		return j, texts.err
	}
	err = v.gather(ctx, &j, split, texts)
	return j, err
}

// newAttempt returns all that is known of the attempt, except for the evidence.
func (v *verification) newAttempt(change *workspace.Change) proof.Attempt {
	attempt := proof.Attempt{
		Check:         v.params.check.Line,
		FoundIn:       v.params.foundIn,
		RepeatCommand: v.params.repeatCommand(v.workspace.Source),
		Limit:         v.params.attempts,
		WithoutAgent:  change.Given && !v.turn.happened,
		Stat:          change.Stat,
	}
	if v.review != nil {
		attempt.Number = v.previous.number
		attempt.Cost = v.previous.cost.Plus(v.review.cost)
		attempt.Opinion = v.review.opinion
		return attempt
	}
	attempt.Number = v.previous.number + 1
	attempt.Cost = v.previous.cost.Plus(v.turn.cost)
	attempt.Repeated = change.Tree == v.previous.tree
	if attempt.Repeated {
		// The author has let the objections stand, and the reviewer need not read the same files again.
		attempt.Opinion = v.previous.opinion
	}
	return attempt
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
		case change.Merged[f.Path] && (f.From == "" || change.Merged[f.From]):
			// It was on the branch before the merge.
		case f.From != "" && workspace.Matches(v.params.protect, f.From):
			e.Protected = append(e.Protected, f.From)
		case workspace.Matches(v.params.protect, f.Path):
			e.Protected = append(e.Protected, f.Path)
		}
	}
	for _, refusal := range refusalsOf(change) {
		e.Uncommittable = append(e.Uncommittable, refusal.String())
	}
	// The branch's earlier work would prove a merge whose conflicts nobody has looked at.
	if v.workspace.Merge != nil && e.Interruption != nil {
		e.Uncommittable = append(e.Uncommittable, "the agent has not finished the merge")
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

// summaryForUser adds to the summary what it may not tell others: the names of the user's own files,
// and the agent's answer.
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
	// The last text of an agent that was cut off is an error's, and that of one who is blocked is its question.
	if strings.TrimSpace(j.answer) != "" && j.Interruption == nil && j.Question == "" {
		rows = append(rows, proof.QuoteRow("Answer", j.answer))
	}
	return strings.Join(rows, "\n")
}
