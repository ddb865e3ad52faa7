package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// Commit returns a commit of the change. A step that is run again gets the same one.
func (w *Workspace) Commit(ctx context.Context, change *Change, message string) (commit string, err error) {
	note := w.path("commit-" + change.Tree)
	if commit = readText(note); commit != "" {
		return commit, nil
	}
	if commit, err = w.commit(ctx, w.git(), change.Tree, w.Base, message); err != nil {
		return "", err
	}
	return commit, writeFile(note, []byte(commit))
}

// CheckBranch refuses what cannot be the name of a branch.
func CheckBranch(ctx context.Context, branch string) error {
	if strings.HasPrefix(branch, "-") || branch == "HEAD" || bareGit("").run(ctx, "check-ref-format", "refs/heads/"+branch) != nil {
		return fmt.Errorf("%q cannot be the name of a branch", branch)
	}
	return nil
}

// AddBranch gives the user's repository a new branch at a commit of the workspace's. It
// moves none that is there, and touches nothing else.
func (w *Workspace) AddBranch(ctx context.Context, branch, commit string) error {
	user, ref := usersGit(w.Repository), "refs/heads/"+branch
	if existing := user.commitOf(ctx, ref); existing == commit {
		return nil
	} else if existing != "" {
		return fmt.Errorf("%s already has a branch %s; the change is in %s", w.Repository, branch, w.PatchFile())
	}
	pack, err := os.CreateTemp(w.dir, "pack-")
	if err != nil {
		return err
	}
	defer os.Remove(pack.Name())
	defer pack.Close()
	if err := w.git().stream(ctx, strings.NewReader(commit+"\n^"+w.Head+"\n"), pack, "pack-objects", "--quiet", "--revs", "--stdout"); err != nil {
		return err
	} else if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return err
	} else if err := user.stream(ctx, pack, nil, "unpack-objects", "-q", "--strict"); err != nil {
		return err
	}
	return user.run(ctx, "update-ref", "-m", "nightherd", ref, commit, "")
}

// RemoteURL returns where [Workspace.Push] would go.
func (s *Source) RemoteURL(ctx context.Context, remote string) (string, error) {
	if !s.local() {
		return s.Repository, nil
	}
	return RemoteURL(ctx, s.Repository, remote)
}

// RemoteURL returns where the repository that dir is in pushes to a remote.
func RemoteURL(ctx context.Context, dir, remote string) (string, error) {
	url, err := usersGit(dir).text(ctx, "remote", "get-url", "--push", "--", remote)
	if err != nil {
		return "", errors.Join(context.Cause(ctx), fmt.Errorf("%s has no remote named %q", dir, remote))
	}
	return url, nil
}

// Push sends a commit to a branch of a remote, or of the URL that the workspace came from.
// It never forces. For the user's repository, [Workspace.AddBranch] comes first.
func (w *Workspace) Push(ctx context.Context, remote, branch, commit string, token Token) error {
	g := usersGit(w.Repository).online(token).with("GIT_ALLOW_PROTOCOL=https:http:ssh:git:file")
	if !w.local() {
		g, remote = usersGit("/").with("GIT_DIR="+w.Source.path("git")).reading([]string{w.path("objects"), w.Objects[0]}).online(token), w.Repository
	}
	return g.run(ctx, "push", "--quiet", "--no-verify", "--no-follow-tags", "--no-recurse-submodules", "--", remote, commit+":refs/heads/"+branch)
}
