package followup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/node"
)

// Starter starts follow-ups for a server. Each runs the very workflow that the earlier execution has run.
type Starter struct {
	Executions *service.Service
	Agents     *agent.Runner
}

// Request asks for a follow-up.
type Request struct {
	// Text is a further task, an answer or a hint.
	Text string
	// PullRequest has the result pushed. Nothing is pushed unless that is asked for again.
	PullRequest bool
}

// Check says why a server cannot follow an execution up, without reading its steps. Its errors are fit for any caller.
func (s Starter) Check(ctx context.Context, e execution.Execution) error {
	if !e.Status.Ended() && e.Status != execution.Interrupted {
		return fmt.Errorf("it is still %s; let it end, or cancel it", e.Status)
	}
	if e.Origin.Local() && !s.Executions.BeganHere(e) {
		return fmt.Errorf("it ran on %s, so follow it up there, with `nightherd fix --continue`", e.Host)
	}
	inputs, _ := s.Executions.Inputs(ctx, e) // A workflow that no longer loads has none.
	for _, needed := range []string{"task", "from", "follow_up", "session_id"} {
		if !slices.ContainsFunc(inputs, func(p node.Param) bool { return p.Name == needed }) {
			return errors.New("its workflow lacks the input " + needed + ", which a follow-up needs")
		}
	}
	return nil
}

// RefusalError is the error for an execution that cannot be followed up as things are.
type RefusalError struct{ error }

// Start starts a follow-up, and returns its id.
func (s Starter) Start(ctx context.Context, e execution.Execution, r Request) (string, error) {
	if err := s.Check(ctx, e); err != nil {
		return "", RefusalError{err}
	}
	earlier, err := Read(ctx, s.Executions, e.ID)
	if errors.Is(err, ErrNoFix) {
		return "", RefusalError{err}
	}
	if err != nil {
		return "", err
	}
	earlier.Input.PullRequest = r.PullRequest
	next, err := earlier.Next(ctx, s.Agents, r.Text)
	if err != nil {
		return "", RefusalError{err}
	}
	input := next.Item()
	if next.Attempts == 0 {
		input.Delete("attempts") // The earlier execution has left it to the workflow's default.
	}
	return s.Executions.StartSuccessor(ctx, e.ID, input, earlier.Fingerprint)
}
