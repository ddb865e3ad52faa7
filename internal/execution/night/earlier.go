package night

import (
	"context"
	"maps"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// maxEarlier is how many earlier executions of a task are looked at.
const maxEarlier = 30

// taskFingerprint is the same wherever a repository has the same task. If a list has a task twice, each has its own.
func (r *run) taskFingerprint(index int) string {
	task := r.plan.Tasks[index]
	repeats := 0
	for _, other := range r.plan.Tasks[:index] {
		if other.Text == task.Text && other.Issue == task.Issue {
			repeats++
		}
	}
	return fingerprint(shipped.Fix, r.outline.Repository, task.Text, task.Issue, repeats)
}

// findEarlier returns the progress that earlier nights have made with a task: a pass that still holds,
// or else an unfinished execution that is worth going on with, or else none.
func (r *run) findEarlier(ctx context.Context, index int) (progress, error) {
	if r.plan.Again {
		return progress{}, nil
	}
	earlier, err := r.Executions.List(ctx, execution.Filter{Fingerprint: r.taskFingerprint(index), Limit: maxEarlier})
	if err != nil || len(earlier) == 0 {
		return progress{}, err
	}
	for _, e := range earlier {
		if e.Status != execution.Success {
			continue
		}
		p, err := r.passOf(ctx, index, e)
		if err != nil || p.Done {
			return p, err
		}
	}
	canGoOn, err := r.canGoOnWith(ctx, index, earlier[0])
	if err != nil || !canGoOn {
		return progress{}, err
	}
	return progress{Execution: earlier[0].ID}, nil
}

// passOf returns the progress of a task that has passed, or none if that pass is of no use tonight.
func (r *run) passOf(ctx context.Context, index int, e execution.Execution) (progress, error) {
	old, err := r.readResult(ctx, e)
	if err != nil {
		return progress{}, err
	}
	p := progress{Execution: e.ID, Done: true, Earlier: true, Branch: *old.Branch, Commit: *old.Commit}
	if r.branches != nil && r.branches.Contains(ctx, r.outline.Start, p.Commit) {
		p.Merged = true
		return p, nil
	}
	// Whoever deletes a branch without merging it has thrown the change away.
	isThere := r.branches == nil || r.branches.Contains(ctx, r.branches.Tip(ctx, p.Branch), p.Commit)
	if !isThere || !r.startsAlike(ctx, index, old) || !isAsStrict(old.input, r.taskInput(index)) {
		return progress{}, nil
	}
	return p, nil
}

// startsAlike reports whether an earlier execution has started from a commit that still suits a task.
func (r *run) startsAlike(ctx context.Context, index int, old result) bool {
	if r.branches == nil || old.base == "" {
		return old.input.Get("from") == r.startOf(index)
	}
	if previous, found := r.lastPassedBefore(index); found {
		return old.input.Get("from") == previous.Branch
	}
	return r.branches.Contains(ctx, r.outline.Start, old.base)
}

// canGoOnWith reports whether an execution has been stopped short of the very work that a task is.
func (r *run) canGoOnWith(ctx context.Context, index int, e execution.Execution) (bool, error) {
	if e.Status == execution.Success || hasGivenUp(e) || e.Origin.Local() && !r.Executions.BeganHere(e) {
		return false, nil
	}
	if e.Status.Ended() {
		// With nothing paid, a fresh start loses nothing, and sees whatever the user has mended since.
		charges, err := r.Budget.Lines(ctx, budget.Scope{Execution: e.ID})
		if err != nil || len(charges) == 0 {
			return false, err
		}
	}
	old, err := r.readResult(ctx, e)
	if err != nil {
		return false, err
	}
	document, err := r.Executions.Document(ctx, e)
	if err != nil {
		return false, err
	}
	hasSameKeys := maps.Equal(credentialsOf(document), r.taskSettings().Credentials)
	return hasSameKeys && workOf(old.input) == workOf(r.taskInput(index)) && r.startsAlike(ctx, index, old), nil
}

// credentialsOf returns the names of the credentials in the settings of a workflow, by their type.
func credentialsOf(document any) map[string]string {
	workflow, _ := document.(*value.Object)
	names := map[string]string{}
	for typ, name := range (node.Args{Object: workflow}).Nested("settings").Nested("credentials").All() {
		names[typ] = value.Text(name)
	}
	return names
}

// workOf returns an input of fix for comparing, without where it starts and how its result is shown.
func workOf(input *value.Object) string {
	input = input.Clone()
	for _, name := range []string{"from", "title", shipped.PrintedAsField} {
		input.Delete(name)
	}
	return value.Fingerprint(input)
}

// rules are the parts of an input of fix that say what a pass means.
type rules struct {
	project.Settings
	Reviewer    string `json:"reviewer"`
	PullRequest bool   `json:"pull_request"`
}

func rulesOf(input *value.Object) rules {
	var r rules
	// The workflow refuses a field of the wrong type, so here that may count as unset.
	_ = decode(input, &r)
	_ = decode(input.Get("project"), &r.Settings)
	return r
}

// isAsStrict reports whether a change that has passed with one input would satisfy another. So a user
// may try the failed tasks with another agent, more attempts or fewer demands, and keep the rest.
func isAsStrict(earlierInput, input *value.Object) bool {
	earlier, now := rulesOf(earlierInput), rulesOf(input)
	demandsAreMet := earlier.Verify == now.Verify &&
		implies(now.RequireProof, earlier.RequireProof) &&
		implies(now.PullRequest, earlier.PullRequest) &&
		implies(now.Reviewer != "", earlier.Reviewer != "") &&
		isSubset(now.Protect, earlier.Protect)
	editsAreAllowed := now.AllowTestEdits || !earlier.AllowTestEdits && isSubset(earlier.AllowEditsTo, now.AllowEditsTo)
	return demandsAreMet && editsAreAllowed && isSubset(earlier.AllowFailing, now.AllowFailing) && implies(earlier.NoHooks, now.NoHooks)
}

func implies(condition, consequence bool) bool { return !condition || consequence }

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(element string) bool { return !slices.Contains(all, element) })
}
