package night

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// Combined is one branch with as many of a night's changes as pass together. Its JSON form is stored and documented.
type Combined struct {
	// Branch and Commit are nil if there is no such branch, and Reason then says why.
	Branch *string `json:"branch"`
	Commit *string `json:"commit"`
	Reason string  `json:"reason,omitempty"`
	// Execution is the run of verify that has proved the branch, and Proof is the level that it has found.
	Execution string `json:"execution,omitempty"`
	Proof     string `json:"proof,omitempty"`
	// Tasks has the numbers of those whose changes the branch has.
	Tasks   []int     `json:"tasks"`
	LeftOut []LeftOut `json:"left_out"`
}

// LeftOut is a task that has passed, but not beside the others.
type LeftOut struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
	Branch string `json:"branch"`
	Reason string `json:"reason"`
}

func noBranch(reason string) Combined {
	return Combined{Reason: reason, Tasks: []int{}, LeftOut: []LeftOut{}}
}

// combination is the work on a night's combined branch.
type combination struct {
	*run
	verifyRequest service.Request
	// changes is by the index of the task.
	changes map[int]change
	// merged has the tree of each sequence of changes that has been merged, and verdicts is by that tree.
	merged   map[string]string
	verdicts map[string]result
}

// change is what a task has made.
type change struct {
	workspace.Contribution
	commit string
	// tests are those that prove it.
	tests []string
}

// combine makes and notes the combined branch. The tasks have their own, so it does not fail the night if it cannot.
func (r *run) combine(ctx context.Context) error {
	if r.call.Checkpoint.Noted(combinedNote) != nil {
		return nil
	}
	c := &combination{run: r, changes: map[int]change{}, merged: map[string]string{}, verdicts: map[string]result{}}
	combined, err := c.make(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		combined = noBranch(err.Error())
	}
	return writeNote(ctx, r.call.Checkpoint, combinedNote, combined)
}

func (c *combination) make(ctx context.Context) (_ Combined, err error) {
	if err := c.readChanges(ctx); err != nil {
		return Combined{}, err
	}
	if len(c.changes) == 0 {
		return noBranch("no change is waiting to be merged"), nil
	}
	c.verifyRequest, err = c.newRequest(ctx, shipped.Verify)
	if err != nil {
		return Combined{}, err
	}
	chosen, err := chooser{merge: c.findConflict, check: c.check}.choose(ctx, slices.Sorted(maps.Keys(c.changes)))
	if err != nil {
		return Combined{}, err
	}
	combined := noBranch("no change passes on the starting commit")
	if len(chosen.kept) > 0 {
		combined, err = c.publish(ctx, chosen.kept)
	}
	for _, index := range slices.Sorted(maps.Keys(chosen.leftOut)) {
		left := LeftOut{Number: index + 1, Title: c.plan.Tasks[index].Name(), Branch: c.progress[index].Branch, Reason: chosen.leftOut[index]}
		combined.LeftOut = append(combined.LeftOut, left)
	}
	return combined, err
}

// readChanges reads what each task that has passed would bring. If the tasks are in order, the last has it all.
func (c *combination) readChanges(ctx context.Context) error {
	for index, p := range slices.Backward(c.progress) {
		if !p.hasChangeToMerge() {
			continue
		}
		// The user, or a follow-up, may have added to the branch.
		commit := c.branches.Tip(ctx, p.Branch)
		if !c.branches.Contains(ctx, commit, p.Commit) {
			commit = p.Commit
		}
		contribution, err := c.branches.ContributionOf(ctx, c.outline.Start, commit)
		if err != nil {
			return fmt.Errorf("read the branch %s: %w", p.Branch, err)
		}
		e, err := c.Executions.Get(ctx, p.Execution)
		if err != nil {
			return err
		}
		passed, err := c.readResult(ctx, e)
		if err != nil {
			return err
		}
		c.changes[index] = change{Contribution: contribution, commit: commit, tests: testsOf(passed.Judgement).proving()}
		if c.plan.InOrder {
			return nil
		}
	}
	return nil
}

// treeOf merges changes into the starting commit, one after the other.
func (c *combination) treeOf(ctx context.Context, changes []int) (string, error) {
	if len(changes) == 0 {
		return c.branches.TreeOf(ctx, c.outline.Start)
	}
	key := fmt.Sprint(changes)
	if tree, known := c.merged[key]; known {
		return tree, nil
	}
	others, newcomer := changes[:len(changes)-1], changes[len(changes)-1]
	tree, err := c.treeOf(ctx, others)
	if err != nil {
		return "", err
	}
	tree, err = c.branches.Merge(ctx, tree, c.changes[newcomer].Contribution)
	if err != nil {
		return "", err
	}
	c.merged[key] = tree
	return tree, nil
}

// findConflict is a [judge].
func (c *combination) findConflict(ctx context.Context, changes []int) (string, error) {
	_, err := c.treeOf(ctx, changes)
	conflict, conflicts := errors.AsType[*workspace.ConflictError](err)
	if !conflicts {
		return "", err
	}
	others, newcomer := changes[:len(changes)-1], changes[len(changes)-1]
	paths, place := conflict.Paths, " in "+proof.Abridge(conflict.Paths)
	if len(paths) == 0 {
		paths, place = c.changes[newcomer].Paths, ""
	}
	var rivals []string
	for _, other := range slices.Sorted(slices.Values(others)) {
		if len(intersection(c.changes[other].Paths, paths)) > 0 {
			rivals = append(rivals, fmt.Sprint("task ", other+1))
		}
	}
	if len(rivals) == 0 {
		rivals = []string{"later commits"}
	}
	return "it conflicts with " + proof.Abridge(rivals) + place, nil
}

// check is a [judge].
func (c *combination) check(ctx context.Context, changes []int) (string, error) {
	if conflict, err := c.findConflict(ctx, changes); err != nil || conflict != "" {
		return conflict, err
	}
	verdict, err := c.verify(ctx, changes)
	if err != nil {
		return "", err
	}
	if !verdict.Passed {
		return "beside the others, " + verdict.Reason, nil
	}
	// A test that may fail as it did before is no fault to verify, even if one of the changes had mended it.
	var lost []string
	for _, index := range changes {
		lost = append(lost, intersection(c.changes[index].tests, testsOf(verdict.Judgement).Allowed)...)
	}
	if len(lost) > 0 {
		return "beside the others, these fail again: " + proof.Abridge(lost), nil
	}
	return "", nil
}

func intersection(first, second []string) []string {
	return slices.DeleteFunc(slices.Clone(first), func(element string) bool { return !slices.Contains(second, element) })
}

// verify returns the verdict on some changes together, which must merge.
func (c *combination) verify(ctx context.Context, changes []int) (result, error) {
	tree, err := c.treeOf(ctx, changes)
	if err != nil {
		return result{}, err
	}
	if verdict, known := c.verdicts[tree]; known {
		return verdict, nil
	}
	request, err := c.requestFor(ctx, tree, len(changes))
	if err != nil {
		return result{}, err
	}
	c.log("checking %s together", count(len(changes), "change"))
	e, err := c.Executions.RunTask(ctx, request, c.observer("together"))
	if err != nil {
		return result{}, err
	}
	if e.Status != execution.Success && !hasGivenUp(e) {
		return result{}, fmt.Errorf("the check of the changes together has no verdict: %s", e.Detail)
	}
	if err := workspace.Release(c.Dir.Execution(e.ID)); err != nil {
		c.call.Warn("%v", err)
	}
	c.verdicts[tree], err = c.readResult(ctx, e)
	return c.verdicts[tree], err
}

// requestFor returns the request to verify a tree. It names an execution that exists, if the same
// files have passed before, or if this night has begun on them before a crash.
func (c *combination) requestFor(ctx context.Context, tree string, changes int) (service.Request, error) {
	input := shipped.VerifyInput{Repository: c.outline.Repository, Base: c.outline.Start}
	if err := decode(c.plan.Fix, &input.CheckInput); err != nil {
		return service.Request{}, err
	}
	request := c.verifyRequest
	request.ID = service.NewID()
	request.Fingerprint = fingerprint(shipped.Verify, input, tree)
	earlier, err := c.Executions.List(ctx, execution.Filter{Fingerprint: request.Fingerprint, Limit: 1})
	if err != nil {
		return request, err
	}
	if len(earlier) > 0 && (earlier[0].Status == execution.Success || earlier[0].Night == c.limits.ID) {
		request.ID = earlier[0].ID
	}
	input.Ref, err = c.branches.CommitForTrial(ctx, tree, c.outline.Start)
	item := input.Item()
	item.Set("title", count(changes, "change")+" together")
	request.Input = []value.Item{{JSON: item}}
	return request, err
}

// publish makes the branch, whose one commit merges those of the changes. Once it has been merged
// itself, git therefore knows that their branches have been.
func (c *combination) publish(ctx context.Context, changes []int) (Combined, error) {
	tree := c.merged[fmt.Sprint(changes)]
	verdict := c.verdicts[tree]
	combined := Combined{Execution: verdict.ID, Proof: verdict.Proof, LeftOut: []LeftOut{}}
	parents := []string{c.outline.Start}
	for _, index := range slices.Sorted(slices.Values(changes)) {
		parents = append(parents, c.changes[index].commit)
	}
	var titles []string
	for index, p := range c.progress {
		if p.hasChangeToMerge() && (c.plan.InOrder || slices.Contains(changes, index)) {
			combined.Tasks = append(combined.Tasks, index+1)
			titles = append(titles, "    "+p.Branch)
		}
	}

	// The name depends only on what is merged, so that the same command gives the same branch.
	branch := fmt.Sprintf("nightherd/combined-%.8s", fingerprint(parents, tree))
	commit := c.branches.Tip(ctx, branch)
	if commit == "" {
		const form = "Merge %s\n\n%s\n\nThis is the verdict on them all together:\n\n%s"
		message := fmt.Sprintf(form, count(len(titles), "proved change"), strings.Join(titles, "\n"), verdict.evidence)
		var err error
		commit, err = c.branches.Add(ctx, branch, tree, parents, message)
		if err != nil {
			return combined, err
		}
	}
	if actual, err := c.branches.TreeOf(ctx, commit); err != nil || actual != tree {
		return combined, errors.Join(err, fmt.Errorf("the branch %s has been changed since it was proved; rename it to get it anew", branch))
	}
	combined.Branch = &branch
	combined.Commit = &commit
	return combined, nil
}
