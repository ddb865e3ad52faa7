package change

import (
	"context"
	"errors"

	"github.com/nightherd-dev/nightherd/internal/node"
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
		},
	}
}

func readFollowUp(args node.Args) workspace.FollowUp {
	fields := args.Nested("follow_up")
	return workspace.FollowUp{PatchFile: fields.String("patch_file"), SameBranch: fields.Bool("same_branch"), PullBase: fields.String("base")}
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
