package workspace

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
)

// Branch is one that an execution has left in the user's repository. Its workspace may be gone.
type Branch struct {
	// Repository is the top of that repository.
	Repository string
	Name       string
	// Commit is the one that was proved, and Start is the one that the work began from.
	Commit, Start string
	// IsFollowUp means that the branch had commits of nightherd's before Start.
	IsFollowUp bool
}

// Message returns the first line of the commit's message, and the rest.
func (b Branch) Message(ctx context.Context) (subject, body string, err error) {
	message, err := usersGit(b.Repository).output(ctx, "log", "-1", "--no-show-signature", "--format=%B", "--end-of-options", b.Commit)
	subject, body, _ = strings.Cut(message, "\n")
	return subject, strings.Trim(body, "\n"), err
}

// PushForPullRequest sends the proved commit to the branch of the same name at a remote, and never forces.
// It first makes the checks of [Source.CheckPullRequest].
func (b Branch) PushForPullRequest(ctx context.Context, remote, base string, token Token) error {
	source := &Source{Repository: b.Repository, Head: b.Start, FollowUp: FollowUp{SameBranch: b.IsFollowUp, PullBase: base}}
	login, err := source.LoginForPush(ctx, remote, token)
	if err != nil {
		return err
	}
	if err := source.CheckPullRequest(ctx, remote, base, login); err != nil {
		return err
	}
	g := usersGit(b.Repository).online(login).withEnv("GIT_ALLOW_PROTOCOL=" + usersProtocols)
	ref := "refs/heads/" + b.Name
	if b.usesLFS(ctx) {
		url, err := source.RemoteURL(ctx, remote)
		if err != nil {
			return err
		}
		// No hook is run, so this does what that of Git LFS would.
		update := fmt.Sprintln(ref, b.Commit, ref, strings.Repeat("0", len(b.Commit)))
		if _, err := g.pipe(ctx, update, "lfs", "pre-push", "--", remote, url); err != nil {
			return err
		}
	}
	return g.run(ctx, "push", "--quiet", "--no-verify", "--no-follow-tags", "--no-recurse-submodules", "--", remote, b.Commit+":"+ref)
}

// usesLFS reports whether the user's git has Git LFS, and the commit gives it any files.
func (b Branch) usesLFS(ctx context.Context) bool {
	g := usersGit(b.Repository)
	filter := cmp.Or(g.lookup(ctx, "config", "filter.lfs.process"), g.lookup(ctx, "config", "filter.lfs.clean"))
	return filter != "" && g.run(ctx, "grep", "--quiet", "--fixed-strings", "filter=lfs", b.Commit, "--", ":(glob)**/.gitattributes") == nil
}

// NotePullRequestIn is [Workspace.NotePullRequest] for an execution that has ended, given its folder.
func NotePullRequestIn(executionDir, workspaceID, key string) error {
	return writeText(filepath.Join(executionDir, pullRequestPrefix+key), workspaceID)
}
