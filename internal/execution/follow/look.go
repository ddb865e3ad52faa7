package follow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

// maxErrors is how often in a row a round is tried, and how often a look that fails for another reason than an outage.
const maxErrors = 3

// Status is how a pull request stands when nothing more is to be done for the moment.
type Status struct {
	// State is "open", "merged" or "closed".
	State string `json:"state"`
	// CI is "green", "red", "running" or "unknown". It is "" unless the pull request is open.
	CI string `json:"ci,omitempty"`
	// Conflict is set if the branch conflicts with its base, and a round has not resolved that.
	Conflict bool `json:"conflict"`
	// Rounds and SpentUSD are what all the rounds so far have taken.
	Rounds   int     `json:"rounds"`
	SpentUSD float64 `json:"spent_usd"`
}

// The values of [Status.State] and [Status.CI].
const (
	stateOpen   = "open"
	stateMerged = "merged"
	stateClosed = "closed"

	ciGreen   = "green"
	ciRed     = "red"
	ciRunning = "running"
	ciUnknown = "unknown"
)

func (s Status) String() string {
	text := "The pull request is " + s.State + "."
	switch s.CI {
	case "":
	case ciUnknown:
		text += " There is no result from CI."
	default:
		text += " CI is " + s.CI + "."
	}
	if s.Conflict {
		text += " It conflicts with its base."
	}
	return fmt.Sprintf("%s Rounds so far: %d, which cost %s.", text, s.Rounds, budget.Dollars(s.SpentUSD))
}

// work is what a round is to do.
type work struct {
	round
	// task is the prompt. Its first line becomes that of the commit, so it has no untrusted text.
	task       string
	mergesBase bool
	// protect has patterns for further files that must not change.
	protect []string
}

// sight is one look at an open pull request.
type sight struct {
	*Follower
	pull forge.PullRequest
	// head is the tip of its branch, and jobs are those of CI for that.
	head   string
	jobs   []forge.Job
	status Status
}

// Watch looks at the pull request at intervals, until that is merged or closed. It outlasts any outage.
func (f *Follower) Watch(ctx context.Context, every time.Duration) (Status, error) {
	var last Status
	failedLooks, refusals := 0, 0
	for {
		status, err := f.Look(ctx)
		if ctx.Err() != nil || errors.Is(err, ErrLimit) || err == nil && status.State != stateOpen {
			return status, err
		}
		if err == nil {
			failedLooks, refusals = 0, 0
			if status != last {
				f.logf("%s", status)
			}
			last = status
		} else {
			failedLooks++
			if _, isOfRound := errors.AsType[*RoundError](err); !isOfRound && !forge.MayPass(err) {
				refusals++
			}
			if refusals == maxErrors {
				return status, err
			}
			f.logf("warning: %v", err)
		}
		const maxDoublings = 4
		if err := outbound.Sleep(ctx, every<<min(failedLooks, maxDoublings)); err != nil {
			return status, err
		}
	}
}

// Look does all that the pull request needs now, one round after another.
func (f *Follower) Look(ctx context.Context) (Status, error) {
	for {
		pull, err := f.forge.PullRequest(ctx, f.link.Number)
		if err != nil {
			return Status{}, err
		}
		if !pull.Open {
			return f.end(ctx, pull)
		}
		s := &sight{Follower: f, pull: pull}
		if f.record.Round != nil {
			if err := s.resumeRound(ctx); err != nil {
				return Status{}, err
			}
			continue
		}
		w, err := s.findWork(ctx)
		if err != nil {
			return Status{}, err
		}
		if w == nil {
			return f.withTotals(s.status), nil
		}
		if err := s.runRound(ctx, w); err != nil {
			return Status{}, err
		}
	}
}

// findWork returns nil if there is none. CI comes last, since any push gives it a new commit to judge.
func (s *sight) findWork(ctx context.Context) (_ *work, err error) {
	s.head, err = s.forge.BranchTip(ctx, s.pull.Branch)
	if err != nil {
		return nil, err
	}
	if err := s.readJobs(ctx); err != nil {
		return nil, err
	}
	s.status = Status{State: stateOpen, CI: stateOfCI(s.jobs)}
	for _, find := range []func(context.Context) (*work, error){s.findComments, s.findConflict, s.findFailures} {
		if w, err := find(ctx); w != nil || err != nil {
			return w, err
		}
	}
	return nil, nil
}

func (f *Follower) end(ctx context.Context, pull forge.PullRequest) (Status, error) {
	err := f.abandonRound(ctx)
	if pull.Merged {
		return f.withTotals(Status{State: stateMerged}), err
	}
	return f.withTotals(Status{State: stateClosed}), err
}

func (f *Follower) withTotals(status Status) Status {
	status.Rounds = f.record.Rounds
	status.SpentUSD = f.record.SpentUSD
	return status
}
