package cli

import (
	"context"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// connector returns what finds the forge and the token for an address, as the run's steps will.
func (r *shippedRun) connector() forge.Connector {
	return forge.Connector{Credentials: r.app.Credentials, Named: r.settings.Credentials, UseHostLogins: true}
}

// origin returns the address on a forge of the run's repository.
func (r *shippedRun) origin(ctx context.Context) (forge.Address, error) {
	if workspace.IsURL(r.repository) {
		return forge.ParseRepository(r.repository)
	}
	url, err := workspace.RemoteURL(ctx, r.repository, "origin")
	if err != nil {
		return forge.Address{}, err
	}
	return forge.ParseRepository(url)
}

// checkPullRequest finds the mistakes that stop a pull request and that need no request to tell. The
// workflow's first step then asks the forge.
func checkPullRequest(ctx context.Context, run *shippedRun) error {
	origin, err := run.origin(ctx)
	if err != nil {
		return fmt.Errorf("it needs an origin on a forge, and a githubApi, giteaApi or gitlabApi credential for that: %w", err)
	}
	_, err = run.connector().Server(ctx, origin)
	return err
}

// checkIssue is [checkPullRequest] for reading an issue.
func checkIssue(ctx context.Context, run *shippedRun, url string) error {
	link, err := forge.ParseIssueURL(url)
	if err != nil {
		return err
	}
	_, err = run.connector().Server(ctx, link.Repository)
	return err
}
