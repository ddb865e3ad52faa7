package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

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
