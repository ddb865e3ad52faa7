package change

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof/testedits"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// followUpParam describes the workspace node's parameter for going on from earlier work.
func followUpParam() node.Param {
	return node.Param{
		Name: "follow_up", Kind: node.Object, MayBeEmpty: true,
		Doc: "How to [go on from an earlier execution](fix.md#following-up).",
		Fields: []node.Param{
			{Name: "patch_file", Kind: node.String, MayBeEmpty: true, Doc: "Its change, which the copies begin with."},
			{Name: "same_branch", Kind: node.Boolean, Doc: "Have publish add its commit to the branch `ref`, in place of making a new one."},
			{Name: "base", Kind: node.String, MayBeEmpty: true, Doc: "With `same_branch`: the branch that a pull request goes into."},
			{
				Name: "at_origin", Kind: node.Boolean,
				Doc: "With `same_branch`: start from the branch as `origin` has it now, and have publish push to it.",
			},
			{
				Name: "merge", Kind: node.Boolean,
				Doc: "With `at_origin`: begin with `base` merged into the branch, [conflicts](forges.md#conflicts) included.",
			},
		},
	}
}

func readFollowUp(args node.Args) workspace.FollowUp {
	fields := args.Nested("follow_up")
	atOrigin := fields.Bool("same_branch") && fields.Bool("at_origin")
	return workspace.FollowUp{
		PatchFile:  fields.String("patch_file"),
		SameBranch: fields.Bool("same_branch"),
		PullBase:   fields.String("base"),
		AtOrigin:   atOrigin,
		MergeBase:  atOrigin && fields.Bool("merge"),
	}
}

// pushToOriginsBranch adds a commit to the branch of a pull request. It never goes on another branch.
func (p *publisher) pushToOriginsBranch(ctx context.Context, commit string) error {
	w := p.workspace
	if err := w.Deliver(ctx, commit); err != nil {
		return err
	}
	if err := p.remote.pushOnTop(ctx, w, commit); err != nil {
		return fmt.Errorf("%w\nThe change is in %s", err, w.PatchFile())
	}
	if err := w.CatchUp(ctx, commit); err != nil {
		p.call.Warn("your own branch %s stays behind: %v", w.Branch, err)
	}
	return nil
}

// allowMergedEdits accepts the edits to tests that a merge has only taken over. They were on the branch before.
func (v *verification) allowMergedEdits(change *workspace.Change, split testedits.Split) {
	special := regexp.MustCompile(`[\\*?[\]{}]`)
	for _, edit := range split.Edits {
		if change.Merged[edit.Path] {
			v.params.rules.AllowEdits = append(v.params.rules.AllowEdits, "/"+special.ReplaceAllString(edit.Path, `\$0`))
		}
	}
}

// storeInRepository puts a commit on a branch of the user's repository, and returns that branch.
// If a follow-up's own branch cannot take the commit, it goes on a new one, so that it is not lost.
func (p *publisher) storeInRepository(ctx context.Context, branch, commit string) (string, error) {
	w := p.workspace
	if branch != followedBranch(w) {
		return branch, w.AddBranch(ctx, branch, commit)
	}
	err := w.AdvanceBranch(ctx, commit)
	if !errors.Is(err, workspace.ErrBranchBusy) {
		return branch, err
	}
	branch += "-" + w.ID
	p.call.Warn("%v; it is on %s, for you to merge", err, branch)
	return branch, w.AddBranch(ctx, branch, commit)
}

// followedBranch returns the branch that a follow-up adds its commit to, or "".
func followedBranch(w *workspace.Workspace) string {
	if w.FollowUp.SameBranch {
		return w.Branch
	}
	return ""
}
