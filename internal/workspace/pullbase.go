package workspace

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// remoteQueryTimeout bounds asking a remote for its branches.
const remoteQueryTimeout = time.Minute

// CheckPullRequest returns an error if a pull request could not be opened because the remote lacks
// the branch base, or if it would publish commits that the user has not pushed. With a base of "",
// it goes into the remote's main branch.
//
// If the remote does not answer, it goes by what was last fetched. The push reports that failure.
func (s *Source) CheckPullRequest(ctx context.Context, remote, base string, token Token) error {
	if !s.isLocal() {
		return nil // It started from a commit of the remote's.
	}
	url, err := s.RemoteURL(ctx, remote)
	if err != nil {
		return err
	}
	user := s.usersGit()
	branches, err := user.online(token).listBranches(ctx, url)
	if err == nil && base != "" && !strings.Contains(branches, "\trefs/heads/"+base+"\n") {
		return fmt.Errorf("%s has no branch %s for a pull request to go into; push that first", remote, base)
	}
	fetched := user.lookup(ctx, "for-each-ref", "--format=%(objectname)%09%(refname)", "refs/remotes/"+remote+"/")
	if err != nil && fetched == "" {
		return context.Cause(ctx)
	}

	var revisions strings.Builder
	for line := range strings.Lines(branches + fetched) {
		commit, _, _ := strings.Cut(line, "\t")
		revisions.WriteString("^" + commit + "\n")
	}
	start := s.startOfWork(ctx)
	// The remote may have commits that were never fetched.
	count, err := user.pipe(ctx, revisions.String(), "rev-list", "--count", "--ignore-missing", "--stdin", start)
	if err != nil || count == "0" {
		return err
	}
	const message = "a pull request would also publish commits of yours that %s lacks (%s, up to %.12s); " +
		"push them first, or fetch if it has them"
	return fmt.Errorf(message, remote, count, start)
}

// listBranches returns a line for each branch of a remote repository, with its commit, a tab and its full name.
func (g git) listBranches(ctx context.Context, url string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, remoteQueryTimeout)
	defer cancel()
	var listing strings.Builder
	err := g.withEnv("GIT_ALLOW_PROTOCOL="+usersProtocols).stream(ctx, nil, &listing, "ls-remote", "--heads", "--", url)
	return listing.String(), err
}
