package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// findLatestHead is [Source.findHead] with the names as origin has them now. It fetches into the user's
// repository, which moves the branches below origin/ and none of the user's own.
func (s *Source) findLatestHead(ctx context.Context, o Options) error {
	user := s.usersGit()
	if user.lookup(ctx, "remote", "get-url", "--", "origin") == "" {
		return s.findHead(ctx, o.Ref)
	}
	ref := cmp.Or(o.Ref, "HEAD")
	branch := ""
	_, err := user.withEitherLogin(ctx, o.Token, func(g git) error {
		g = g.withEnv("GIT_ALLOW_PROTOCOL=" + usersProtocols)
		const allBranches = "+refs/heads/*:refs/remotes/origin/*"
		if err := g.run(ctx, "fetch", "--quiet", "--no-write-fetch-head", "--no-recurse-submodules", "--", "origin", allBranches); err != nil {
			return err
		}
		branch = g.remoteBranch(ctx, "origin", ref)
		return nil
	})
	if err != nil && strings.Contains(err.Error(), "cannot lock ref") {
		return outageError{err} // Another execution is fetching too.
	}
	if err != nil {
		return err
	}
	if branch == "" && o.Ref == "" {
		return errors.New("origin does not say which its main branch is; name one as the ref")
	}
	if branch == "" {
		return s.findHead(ctx, o.Ref)
	}
	s.Branch = branch
	return s.findHead(ctx, "refs/remotes/origin/"+branch)
}

// BranchesAt returns the branches of a remote repository whose tip is a commit. The main branch comes first.
func BranchesAt(ctx context.Context, url, commit string, token Token) ([]string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, remoteQueryTimeout, errRemoteIsSilent)
	defer cancel()
	listing := ""
	_, err := usersGit("/").withEitherLogin(ctx, token, func(g git) (err error) {
		listing, err = g.output(ctx, "ls-remote", "--symref", "--", url, "HEAD", "refs/heads/*")
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list the branches: %w", err)
	}
	var branches []string
	for line := range strings.SplitSeq(listing, "\n") {
		branch, found := strings.CutPrefix(line, commit+"\trefs/heads/")
		switch {
		case found && strings.Contains(listing, "ref: refs/heads/"+branch+"\tHEAD"):
			branches = slices.Insert(branches, 0, branch)
		case found:
			branches = append(branches, branch)
		}
	}
	return branches, nil
}
