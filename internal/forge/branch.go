package forge

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// originRemote is the remote of the user's repository at which a pull request is opened.
const originRemote = "origin"

// OriginOf returns the address on a forge of a repository, which is a folder or a URL.
func OriginOf(ctx context.Context, repository string) (address Address, url string, err error) {
	url = repository
	if !workspace.IsURL(repository) {
		url, err = workspace.RemoteURL(ctx, repository, originRemote)
		if err != nil {
			return Address{}, "", err
		}
	}
	address, err = ParseRepository(url)
	return address, url, err
}

// OpenForBranch opens a pull request for a branch that an execution has left. A branch in the user's repository is
// pushed first, and its commit's message takes the place of the given title and body. It is safe to call again
// after any failure.
func (c Connector) OpenForBranch(ctx context.Context, branch workspace.Branch, p NewPullRequest) (PullRequest, error) {
	address, url, err := OriginOf(ctx, branch.Repository)
	if err != nil {
		return PullRequest{}, err
	}
	f, err := c.Open(ctx, address)
	if err != nil {
		return PullRequest{}, err
	}
	defer f.Close()
	p.Branch = branch.Name
	p.Commit = branch.Commit
	if workspace.IsURL(branch.Repository) {
		return OpenPullRequest(ctx, f, p)
	}

	p.Title, p.Body, err = branch.Message(ctx)
	if err != nil {
		return PullRequest{}, err
	}
	token, err := c.GitToken(ctx, url)
	if err != nil {
		return PullRequest{}, err
	}
	if err := branch.PushForPullRequest(ctx, originRemote, p.Base, token); err != nil {
		return PullRequest{}, err
	}
	return OpenPullRequest(ctx, f, p)
}
