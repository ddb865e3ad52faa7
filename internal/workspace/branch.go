package workspace

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// reflogPrefix starts the entry that a branch's reflog gets with each commit of nightherd's. The
// execution's id follows. That leads from a branch back to its execution, and puts nothing in the commit.
const reflogPrefix = "nightherd execution "

// ErrBranchBusy is the error for a branch that cannot take a commit without a loss of the user's work.
var ErrBranchBusy = errors.New("the branch cannot take the commit")

func (s *Source) reflogMessage() string {
	return reflogPrefix + filepath.Base(s.path("..", ".."))
}

// AddBranch gives the user's repository a new branch at a commit of the workspace's. It
// moves none that is there, and touches nothing else.
func (w *Workspace) AddBranch(ctx context.Context, branch, commit string) error {
	user := w.usersGit()
	ref := "refs/heads/" + branch
	existing := user.commitOf(ctx, ref)
	if existing == commit {
		return nil
	}
	if existing != "" {
		return fmt.Errorf("%s already has a branch %s; the change is in %s", w.Repository, branch, w.PatchFile())
	}
	if err := w.copyObjects(ctx, commit); err != nil {
		return err
	}
	return user.run(ctx, "update-ref", "--create-reflog", "-m", w.reflogMessage(), ref, commit, "")
}

// AdvanceBranch moves the branch that the workspace started from forward to a commit of the
// workspace's. If the user has that branch checked out, their files move with it.
//
// It fails with [ErrBranchBusy] if the branch has moved meanwhile, or if a file of the user's is in the way.
func (w *Workspace) AdvanceBranch(ctx context.Context, commit string) error {
	user := w.usersGit()
	ref := "refs/heads/" + w.Branch
	if user.run(ctx, "merge-base", "--is-ancestor", commit, ref) == nil {
		return nil
	}
	if user.commitOf(ctx, ref) != w.Head {
		return fmt.Errorf("%w: %s has changed meanwhile", ErrBranchBusy, w.Branch)
	}
	if err := w.copyObjects(ctx, commit); err != nil {
		return err
	}
	checkout, err := user.output(ctx, "for-each-ref", "--format=%(worktreepath)", ref)
	if err != nil {
		return err
	}
	if checkout == "" {
		return user.run(ctx, "update-ref", "--create-reflog", "-m", w.reflogMessage(), ref, commit, w.Head)
	}
	inCheckout := usersGit(checkout).withEnv("GIT_REFLOG_ACTION=" + w.reflogMessage())
	inCheckout = inCheckout.withSettings("branch."+w.Branch+".mergeOptions=", "core.logAllRefUpdates=true")
	err = inCheckout.run(ctx, "merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", commit)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w: %s is checked out in %s (%w)", ErrBranchBusy, w.Branch, checkout, err)
	}
	return err
}

// BranchTip returns the commit of a branch in the repository that dir is in, or "" if there is no such branch.
func BranchTip(ctx context.Context, dir, branch string) string {
	if CheckBranch(ctx, branch) != nil {
		return ""
	}
	return usersGit(dir).commitOf(ctx, "refs/heads/"+branch)
}

// BranchExecution returns the id of the last execution that has added a commit to a branch in the
// repository that dir is in. It returns "" if git's reflog knows of none.
func BranchExecution(ctx context.Context, dir, branch string) string {
	reflog := usersGit(dir).lookup(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%gs", "refs/heads/"+branch, "--")
	for line := range strings.SplitSeq(reflog, "\n") {
		if rest, isOurs := strings.CutPrefix(line, reflogPrefix); isOurs {
			// A merge adds words of its own after a colon.
			id, _, _ := strings.Cut(rest, ":")
			return id
		}
	}
	return ""
}
