package forge

import (
	"cmp"
	"context"
	"fmt"
)

// probeTitle is the title of the request that [Forge.ProbePullRequest] makes.
const probeTitle = "nightherd checks that it may open a pull request"

// CheckPullRequest returns an error if a pull request could not be opened. A base of "" stands for the
// default branch.
func CheckPullRequest(ctx context.Context, f Forge, base string) error {
	repository, err := f.Repository(ctx)
	if err != nil {
		return err
	}
	if !repository.TakesPullRequests {
		return fmt.Errorf("%s takes no pull requests: it is archived, or has them turned off", repository.Path)
	}
	if err := f.ProbePullRequest(ctx, cmp.Or(base, repository.DefaultBranch)); err != nil {
		return fmt.Errorf("a pull request cannot be opened in %s: %w", repository.Path, err)
	}
	return nil
}

// OpenPullRequest opens a pull request, into the default branch if it names no base. If its branch has an
// open one, or had one for the same commit, that is returned instead. So it is safe to call again after
// any failure.
func OpenPullRequest(ctx context.Context, f Forge, p NewPullRequest) (PullRequest, error) {
	repository, err := f.Repository(ctx)
	if err != nil {
		return PullRequest{}, err
	}
	p.Base = cmp.Or(p.Base, repository.DefaultBranch)
	existing, err := f.PullRequests(ctx, p.Branch)
	if err != nil {
		return PullRequest{}, err
	}
	for _, pull := range existing {
		if pull.Open || pull.Commit == p.Commit {
			return pull, nil
		}
	}
	return f.CreatePullRequest(ctx, p)
}

// Thread returns the pull request as a place for comments.
func (p PullRequest) Thread() Thread { return Thread{Number: p.Number, IsPullRequest: true} }
