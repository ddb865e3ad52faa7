package workspace

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// Token is a login for the repositories of one server.
type Token struct {
	// Origin is the server's scheme, host and port, as in "https://example.com".
	Origin string
	Secret string
}

// comparedRef holds what [Options.CompareWith] names in a remote repository.
const comparedRef = "refs/compared"

// online lets g reach remote repositories. The token goes in the environment, which keeps
// it out of the process list and off the disk, and git sends it only to its own server.
func (g git) online(t Token) git {
	g = g.with("GIT_ALLOW_PROTOCOL=https:http:ssh:git")
	if t.Secret == "" {
		return g
	}
	n, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT")) // of the user's own settings, if any
	return g.with(
		fmt.Sprintf("GIT_CONFIG_COUNT=%d", n+1),
		fmt.Sprintf("GIT_CONFIG_KEY_%d=http.%s/.extraHeader", n, t.Origin),
		fmt.Sprintf("GIT_CONFIG_VALUE_%d=Authorization: Basic %s", n, base64.StdEncoding.EncodeToString([]byte("x-access-token:"+t.Secret))),
	)
}

// Address splits the URL of a repository, in either of git's forms, into its host and its
// path without ".git".
func Address(repository string) (host, path string) {
	if u, err := url.Parse(repository); err == nil && u.Host != "" {
		host, path = u.Hostname(), u.Path
	} else if IsURL(repository) {
		host, path, _ = strings.Cut(repository, ":")
		host = host[strings.LastIndexByte(host, '@')+1:]
	}
	return host, strings.TrimSuffix(strings.Trim(path, "/"), ".git")
}

// fetch brings the history of a remote repository into nightherd's own.
func (s *Source) fetch(ctx context.Context, o Options) (git, error) {
	if u, err := url.Parse(o.Repository); err == nil && u.User != nil && strings.HasPrefix(u.Scheme, "http") {
		return git{}, errors.New("the URL holds a login; store it as a credential, or leave it to git's credential helper")
	}
	s.Repository, s.Place, s.Format, s.Objects = o.Repository, remotePlace, "sha1", []string{s.path("git", "objects")}
	if err := initRepository(ctx, s.path("git"), s.Format); err != nil {
		return git{}, err
	}
	user := usersGit("/").with("GIT_DIR=" + s.path("git")).online(o.Token)
	ref := cmp.Or(o.Ref, "HEAD")
	if err := fetchRef(ctx, user, o.Repository, ref, "refs/start"); err != nil {
		return user, err
	}
	s.Head = user.commitOf(ctx, "refs/start")
	for line := range strings.Lines(user.ask(ctx, "ls-remote", "--symref", "--", o.Repository, ref)) {
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		if branch, ok := strings.CutPrefix(words[1], "refs/heads/"); ok && (branch == ref || words[1] == ref || words[0] == "ref:") {
			s.Branch = branch
		}
	}
	switch o.CompareWith {
	case "":
		return user, nil
	case "auto":
		o.CompareWith = "HEAD"
	}
	return user, fetchRef(ctx, user, o.Repository, o.CompareWith, comparedRef)
}

func fetchRef(ctx context.Context, g git, repository, ref, into string) error {
	if ref[0] == '-' || ref[0] == '+' || g.run(ctx, "check-ref-format", "--allow-onelevel", ref) != nil {
		return fmt.Errorf("%q cannot be the name of a branch, a tag or a commit", ref)
	}
	return g.run(ctx, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", repository, ref+":"+into)
}
