package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

const (
	// remotePlace is the [Source.Place] of a repository that was given as a URL.
	remotePlace = "/workspace"
	// startRef and comparedRef hold what [Options.Ref] and [Options.CompareWith] name there.
	startRef    = "refs/start"
	comparedRef = "refs/compared"
)

// IsURL reports whether a repository is named as git names a remote one.
func IsURL(repository string) bool {
	before, _, found := strings.Cut(repository, ":")
	return found && !strings.Contains(before, "/")
}

// Address splits the URL of a repository, in either of git's forms, into its host and its
// path without ".git".
func Address(repository string) (host, path string) {
	u, err := url.Parse(repository)
	switch {
	case err == nil && u.Host != "":
		host, path = u.Hostname(), u.Path
	case IsURL(repository):
		host, path, _ = strings.Cut(repository, ":")
		host = host[strings.LastIndexByte(host, '@')+1:]
	}
	return host, strings.TrimSuffix(strings.Trim(path, "/"), ".git")
}

// fetch brings the history of a remote repository into nightherd's own.
func (s *Source) fetch(ctx context.Context, o Options) error {
	if u, err := url.Parse(o.Repository); err == nil && u.User != nil && strings.HasPrefix(u.Scheme, "http") {
		return errors.New("the URL holds a login; store it as a credential, or leave it to git's credential helper")
	}
	s.Repository = o.Repository
	s.Place = remotePlace
	s.Format = "sha1"
	s.Objects = []string{s.path("git", "objects")}
	if err := initRepository(ctx, s.path("git"), s.Format); err != nil {
		return err
	}
	ref := cmp.Or(o.Ref, "HEAD")
	s.token = Token{}
	login, err := s.usersGit().withEitherLogin(ctx, o.Token, func(g git) error { return g.fetchStart(ctx, o.Repository, ref) })
	if err != nil {
		return err
	}
	s.token = login
	user := s.usersGit()
	s.Head = user.commitOf(ctx, startRef)
	s.Branch = user.remoteBranch(ctx, o.Repository, ref)
	switch o.CompareWith {
	case "":
		return nil
	case autoBase:
		return user.fetchRef(ctx, o.Repository, "HEAD", comparedRef)
	}
	return user.fetchRef(ctx, o.Repository, o.CompareWith, comparedRef)
}

// fetchStart fetches a commit into [startRef], and records the URL, where Git LFS will look for it.
func (g git) fetchStart(ctx context.Context, repository, ref string) error {
	if err := g.fetchRef(ctx, repository, ref, startRef); err != nil {
		return err
	}
	return g.run(ctx, "config", "--", "remote.origin.url", repository)
}

func (g git) fetchRef(ctx context.Context, repository, ref, into string) error {
	if ref[0] == '-' || ref[0] == '+' || g.run(ctx, "check-ref-format", "--allow-onelevel", ref) != nil {
		return fmt.Errorf("%q cannot be the name of a branch, a tag or a commit", ref)
	}
	// This also fetches the tags that lie in the commit's history.
	return g.run(ctx, "fetch", "--quiet", "--no-recurse-submodules", "--", repository, ref+":"+into)
}

// remoteBranch returns the branch that a name stands for in a remote repository, or "".
func (g git) remoteBranch(ctx context.Context, repository, ref string) string {
	found := ""
	for line := range strings.Lines(g.lookup(ctx, "ls-remote", "--symref", "--", repository, ref)) {
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		branch, isBranch := strings.CutPrefix(words[1], "refs/heads/")
		if isBranch && (branch == ref || words[1] == ref || words[0] == "ref:") {
			found = branch
		}
	}
	return found
}
