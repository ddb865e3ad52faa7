package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// This file is about the branch of a pull request, which others may push to as well.

// ErrBranchMoved is the error for a branch of origin's that is no longer where the workspace has started from.
var ErrBranchMoved = errors.New("the branch has changed at origin meanwhile")

// CheckOriginsBranch reports whether the workspace's branch at origin has a commit already. If it does not, the
// branch must still be where it was, or the error is [ErrBranchMoved]. Git itself would take a push that brings
// back a branch, or commits, that somebody has removed.
func (w *Workspace) CheckOriginsBranch(ctx context.Context, commit string, token Token) (hasCommit bool, err error) {
	g, _ := w.gitFor("origin", token)
	url, err := w.RemoteURL(ctx, "origin")
	if err != nil {
		return false, err
	}
	branches, err := g.listBranches(ctx, url)
	if err != nil {
		return false, MarkOutage(err)
	}
	ref := "refs/heads/" + w.Branch
	switch {
	case strings.Contains(branches, w.branchTip()+"\t"+ref+"\n"):
		return false, nil
	case strings.Contains(branches, commit+"\t"+ref+"\n"):
		return true, nil
	}
	before, _, exists := strings.Cut(branches, "\t"+ref+"\n")
	if !exists {
		return false, fmt.Errorf("%w: %s is gone", ErrBranchMoved, w.Branch)
	}
	// An earlier try may have pushed the commit, and somebody else may have added to that.
	tip := before[strings.LastIndexByte(before, '\n')+1:]
	if err := g.run(ctx, "fetch", "--quiet", "--no-write-fetch-head", "--no-tags", "--no-recurse-submodules", "--", url, ref); err != nil {
		return false, MarkOutage(err)
	}
	if g.run(ctx, "merge-base", "--is-ancestor", commit, tip) != nil {
		return false, fmt.Errorf("%w: %s is at %.12s", ErrBranchMoved, w.Branch, tip)
	}
	return true, nil
}

// Deliver gives the user's repository a commit of the workspace's, on no branch, so that their git can push it.
func (w *Workspace) Deliver(ctx context.Context, commit string) error {
	if !w.isLocal() {
		return nil
	}
	return w.copyObjects(ctx, commit)
}

// CatchUp moves the user's own branch forward to a commit that has been pushed. It leaves the branch alone if
// the user has deleted it, has commits of their own on it, or has it checked out: nobody is watching.
func (w *Workspace) CatchUp(ctx context.Context, commit string) error {
	if !w.isLocal() {
		return nil
	}
	user := w.usersGit()
	ref := "refs/heads/" + w.Branch
	old := user.commitOf(ctx, ref)
	if old == "" || old == commit || user.run(ctx, "merge-base", "--is-ancestor", old, commit) != nil {
		return nil //nolint:nilerr // That is git's way to say no.
	}
	checkout, err := user.output(ctx, "for-each-ref", "--format=%(worktreepath)", ref)
	if err != nil || checkout != "" {
		return err
	}
	return user.run(ctx, "update-ref", "--create-reflog", "-m", w.reflogMessage(), ref, commit, old)
}

// pullRequestPrefix begins the name of a file in an execution's folder, which says that the execution has
// opened a pull request or added to it. The file holds the workspace's id.
const pullRequestPrefix = "pull-request-"

// NotePullRequest records that the workspace's change is in the pull request with a key.
func (w *Workspace) NotePullRequest(key string) error {
	return writeText(w.Source.path("..", "..", pullRequestPrefix+key), w.ID)
}

// FindPullRequest returns the ids of the last execution that has noted a pull request, and of its workspace.
// Both are "" if there is none in the folder of all executions.
func FindPullRequest(executionsDir, key string) (execution, workspace string) {
	folders, _ := os.ReadDir(executionsDir) // There may be none yet.
	for _, folder := range slices.Backward(folders) {
		if id := readText(filepath.Join(executionsDir, folder.Name(), pullRequestPrefix+key)); id != "" {
			return folder.Name(), id
		}
	}
	return "", ""
}
