package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// Commit returns a commit of the change, which lacks the untracked files in leftOut. So does the
// commit of uncommitted changes below it. A step that is run again gets the same commit.
func (w *Workspace) Commit(ctx context.Context, change *Change, leftOut []string, message string) (string, error) {
	if len(change.Refusals) > 0 {
		return "", fmt.Errorf("the change in %s cannot be committed: %s", w.PatchFile(), change.Refusals[0])
	}
	if err := w.storeLFSObjects(ctx, change); err != nil {
		return "", err
	}
	tree, err := w.WithoutUntracked(ctx, change.Tree, leftOut)
	if err != nil {
		return "", err
	}
	record := w.path("commit-" + tree)
	if commit := readText(record); commit != "" {
		return commit, nil
	}
	parent, err := w.baseWithout(ctx, slices.Concat(leftOut, w.removedUntracked(change)))
	if err != nil {
		return "", err
	}
	parents := []string{parent}
	if w.Merge != nil {
		parents = []string{w.Merge.Tip, parent}
	}
	commit, err := w.commitToPublish(ctx, w.repository(), tree, parents[0], message, parents[1:]...)
	if err != nil {
		return "", err
	}
	return commit, writeText(record, commit)
}

// baseWithout returns the starting commit as it is published, without some untracked files.
func (w *Workspace) baseWithout(ctx context.Context, untracked []string) (string, error) {
	needsSignature := w.Signs && w.Base != w.Head
	if len(untracked) == 0 && !needsSignature {
		return w.Base, nil
	}
	tree, err := w.WithoutUntracked(ctx, w.Base, untracked)
	if err != nil {
		return "", err
	}
	headTree, err := w.repository().git().treeOf(ctx, w.Head)
	if err != nil || tree == headTree {
		return w.Head, err
	}
	return w.commitToPublish(ctx, w.repository(), tree, w.Head, uncommittedMessage)
}

// CheckBranch refuses what cannot be the name of a branch.
func CheckBranch(ctx context.Context, branch string) error {
	if strings.HasPrefix(branch, "-") || branch == "HEAD" || bareGit("").run(ctx, "check-ref-format", "refs/heads/"+branch) != nil {
		return fmt.Errorf("%q cannot be the name of a branch", branch)
	}
	return nil
}

// copyObjects gives the user's repository the objects that a commit needs, and no others.
func (w *Workspace) copyObjects(ctx context.Context, commit string) error {
	pack, err := os.CreateTemp(w.dir, "pack-")
	if err != nil {
		return err
	}
	defer os.Remove(pack.Name())
	defer pack.Close()
	revisions := strings.NewReader(commit + "\n^" + w.Head + "\n^" + w.branchTip() + "\n")
	if err := w.repository().git().stream(ctx, revisions, pack, "pack-objects", "--quiet", "--revs", "--stdout"); err != nil {
		return err
	}
	if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return w.usersGit().stream(ctx, pack, nil, "unpack-objects", "-q", "--strict")
}

// RemoteURL returns where [Workspace.Push] would go.
func (s *Source) RemoteURL(ctx context.Context, remote string) (string, error) {
	if !s.isLocal() {
		return s.Repository, nil
	}
	return RemoteURL(ctx, s.Repository, remote)
}

// RemoteURL returns where the repository that dir is in pushes to a remote.
func RemoteURL(ctx context.Context, dir, remote string) (string, error) {
	url, err := usersGit(dir).output(ctx, "remote", "get-url", "--push", "--", remote)
	if err != nil {
		return "", errors.Join(context.Cause(ctx), fmt.Errorf("%s has no remote named %q", dir, remote))
	}
	return url, nil
}

// usersProtocols are those by which the user's own repository may reach its remotes.
const usersProtocols = "https:http:ssh:git:file"

// Push sends a commit to a branch of a remote, or of the URL that the workspace came from.
// It never forces. For the user's repository, [Workspace.AddBranch] comes first.
func (w *Workspace) Push(ctx context.Context, remote, branch, commit string, token Token) error {
	g, remote := w.gitFor(remote, token)
	ref := "refs/heads/" + branch
	if err := w.uploadLFSObjects(ctx, g, remote, ref, commit); err != nil {
		return err
	}
	return g.run(ctx, "push", "--quiet", "--no-verify", "--no-follow-tags", "--no-recurse-submodules", "--", remote, commit+":"+ref)
}

// gitFor returns git that reaches a remote and has the workspace's commit, and the name by which it knows that remote.
func (w *Workspace) gitFor(remote string, token Token) (_ git, name string) {
	g := w.usersGit().online(token)
	if w.isLocal() {
		return g.withEnv("GIT_ALLOW_PROTOCOL=" + usersProtocols), remote
	}
	return g.withObjects(w.repository().objects), w.Repository
}
