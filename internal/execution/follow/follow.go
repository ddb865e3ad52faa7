// Package follow looks after a pull request until it is merged or closed.
//
// A [Follower] polls the forge. Whatever needs an agent becomes a round, which is an ordinary execution of
// the shipped workflow fix. That goes on in the pull request's conversation, and pushes the change that it has
// proved. The follower then replies.
//
// Nothing is done twice. The id of a round's execution is in the follower's record before that execution
// exists, so after a crash the same one is resumed. Its push and the reply both look before they write. Only
// then does the record say that the round's comments or failures are handled.
//
//   - look.go is the loop, and record.go what it remembers.
//   - comments.go, conflict.go and ci.go each find one kind of work. blame.go and joblog.go tell whose a failure is.
//   - round.go runs a round, and reply.go words the reply.
package follow

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/followup"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/filelock"
	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// lockPatience is how long a follower waits for another of the same pull request to end.
const lockPatience = 2 * time.Second

// Service has all that a follower needs of this machine.
type Service struct {
	Executions *service.Service
	Store      *store.Store
	Budget     *budget.Keeper
	Dir        config.Dir
	Loader     *definition.Loader
	Sandbox    *sandbox.Runner
	Agents     *agent.Runner
	Redactor   *secret.Redactor

	// Show makes a call that runs an execution, and shows the user its progress.
	Show func(context.Context, func(context.Context, service.Options) (execution.Outcome, error)) (execution.Outcome, error)
	// Log tells the user what the follower does. The text may have parts that anybody has written.
	Log func(text string)
}

// Follower follows one pull request. It is not safe for concurrent use.
type Follower struct {
	*Service
	link   forge.Link
	unlock func()
	record record
	// earlier is nil until it is known how the work is to be done.
	earlier *followup.Earlier
	// said has what [Follower.logOnce] has said.
	said map[string]bool

	// These are set by [Follower.Start].
	connector forge.Connector
	forge     forge.Forge
}

// Open returns the only follower of a pull request on this machine, which the caller must close. It makes no request.
func (s *Service) Open(ctx context.Context, link forge.Link) (*Follower, error) {
	unlock, err := s.lock(ctx, link)
	if err != nil {
		return nil, err
	}
	f := &Follower{Service: s, link: link, unlock: unlock, said: map[string]bool{}}
	if err := f.recall(ctx); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (s *Service) lock(ctx context.Context, link forge.Link) (unlock func(), err error) {
	dir := filepath.Join(string(s.Dir), "followed")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	unlock, err = filelock.Lock(ctx, filepath.Join(dir, link.Key()))
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, errors.New("another process is following this pull request")
	}
	return unlock, err
}

// Close lets another follower have the pull request.
func (f *Follower) Close() {
	if f.forge != nil {
		f.forge.Close()
	}
	f.unlock()
}

// recall reads the record. Without one, it reads the execution that has opened the pull request, if that is here.
func (f *Follower) recall(ctx context.Context) error {
	if err := f.Executions.Recover(ctx); err != nil {
		return err
	}
	if err := f.load(ctx); err != nil || f.earlier != nil {
		return err
	}
	id, workspaceID := workspace.FindPullRequest(f.Dir.Executions(), f.link.Key())
	if id == "" {
		return nil
	}
	earlier, err := followup.ReadOpener(ctx, f.Executions, f.Loader.Types, id, workspaceID)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, followup.ErrNoFix) {
		return nil
	}
	if err != nil {
		return err
	}
	f.earlier = earlier
	return f.notePrices(ctx, id)
}

// Earlier returns how the work on the pull request has been done so far, or nil if that is not known.
func (f *Follower) Earlier() *followup.Earlier { return f.earlier }

// Plan says how rounds are run. It is remembered for later followers of the pull request.
type Plan struct {
	// Input is that of fix, apart from the task and the branch.
	Input shipped.FixInput
	// Settings has the budget for all the rounds together, or 0 for the default.
	Settings shipped.Settings
	// MaxRounds is 0 to keep the earlier limit, or else the default.
	MaxRounds int
}

// Start connects to the forge, and refuses a pull request that cannot be followed.
func (f *Follower) Start(ctx context.Context, connector forge.Connector, plan Plan) (err error) {
	connector.Redactor = f.Redactor
	connector.Warn = func(format string, args ...any) { f.logf("warning: "+format, args...) }
	f.connector = connector
	f.forge, err = connector.Open(ctx, f.link.Repository)
	if err != nil {
		return err
	}
	if err := f.checkPullRequest(ctx); err != nil {
		return err
	}
	if f.earlier == nil {
		f.earlier = &followup.Earlier{}
	}
	if before := f.earlier.Input; before.Model != plan.Input.Model || !slices.Equal(before.Agents, plan.Input.Agents) {
		f.record.HasPrices = false
	}
	f.earlier.Input = plan.Input
	f.earlier.Settings = plan.Settings
	if plan.MaxRounds > 0 {
		f.record.MaxRounds = plan.MaxRounds
	}
	return f.save(ctx)
}

func (f *Follower) checkPullRequest(ctx context.Context) error {
	repository, err := f.forge.Repository(ctx)
	if err != nil {
		return err
	}
	pull, err := f.forge.PullRequest(ctx, f.link.Number)
	switch {
	case err != nil || !pull.Open:
		return err
	case pull.FromFork:
		return errors.New("it comes from a fork, and only a branch of the repository itself can be followed")
	case pull.Branch == repository.DefaultBranch:
		return fmt.Errorf("it comes from %s, the main branch, which nightherd does not push to", pull.Branch)
	}
	return nil
}

func (f *Follower) logf(format string, args ...any) {
	f.Log(f.Redactor.Text(fmt.Sprintf(format, args...)))
}

// logOnce is for what each look finds again.
func (f *Follower) logOnce(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if !f.said[text] {
		f.said[text] = true
		f.logf("%s", text)
	}
}
