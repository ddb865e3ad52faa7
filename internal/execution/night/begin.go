package night

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/nodes/tasks"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// cancelledNightLasts is how long a night that was cancelled still counts as unfinished. A machine that
// shuts down cancels its night, with SIGTERM.
const cancelledNightLasts = 24 * time.Hour

// Request asks for a night on this machine.
type Request struct {
	Input shipped.NightInput
	// Settings has the budget of the whole night.
	Settings shipped.Settings
	// PrintedAs, if set, is for [shipped.PrintedAsField] in the input of the night and of its tasks.
	PrintedAs *value.Object
}

// Begin returns the execution for a night, and runs none of it. The caller resumes it, in this process or
// in another. If the same request has begun a night that is not over, Begin returns that one, which may be running.
func (s *Service) Begin(ctx context.Context, r Request) (_ execution.Execution, isNew bool, _ error) {
	input, err := r.item(time.Now())
	if err != nil {
		return execution.Execution{}, false, err
	}
	mark := r.fingerprint(input)
	unfinished, found, err := s.findUnfinished(ctx, mark)
	if err != nil || found {
		return unfinished, false, err
	}
	if err := s.checkStart(ctx, node.Args{Object: input}.Nested("fix")); err != nil {
		return execution.Execution{}, false, err
	}
	w, err := s.load(shipped.Night, r.Settings)
	if err != nil {
		return execution.Execution{}, false, err
	}
	request, err := s.Executions.NewRequest(ctx, execution.FromCommandLine, w, []value.Item{{JSON: input}})
	if err != nil {
		return execution.Execution{}, false, err
	}
	request.Fingerprint = mark
	e, err := s.Executions.Postpone(ctx, request)
	return e, true, err
}

// item returns the night's input, in a form that means the same in any folder and at any later time.
func (r Request) item(now time.Time) (*value.Object, error) {
	input := r.Input.Item()
	until, err := tasks.ParseUntil(r.Input.Until, now)
	if err != nil {
		return nil, err
	}
	if !until.IsZero() {
		input.Set("until", until.Format(time.RFC3339Nano))
	}
	fix := node.Args{Object: input}.Nested("fix").Clone()
	repository, err := locate(value.Text(fix.Get("repository")))
	if err != nil {
		return nil, err
	}
	fix.Set("repository", repository)
	if r.PrintedAs != nil {
		input.Set(shipped.PrintedAsField, r.PrintedAs)
		fix.Set(shipped.PrintedAsField, r.PrintedAs)
	}
	input.Set("fix", fix)
	return input, nil
}

// fingerprint covers all that the night does. It has the end as that was given, since "6h" means another time tomorrow.
func (r Request) fingerprint(input *value.Object) string {
	work := r.Input
	work.Title = ""
	work.Command = ""
	fix := node.Args{Object: input}.Nested("fix").Clone()
	fix.Delete(shipped.PrintedAsField)
	work.Fix = value.Box{Value: fix}
	return fingerprint(shipped.Night, work, r.Settings)
}

// checkStart fails if there is no such repository or commit. Whoever detaches a night would learn of that only in the morning.
func (s *Service) checkStart(ctx context.Context, fix node.Args) error {
	if workspace.IsURL(fix.String("repository")) {
		return nil
	}
	scratch, err := os.MkdirTemp("", "nightherd-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	_, err = workspace.OpenBranches(ctx, s.Sandbox, fix.String("repository"), fix.String("from"), scratch)
	return err
}

// locate returns the URL of a repository, or the absolute path of a folder in it.
func locate(repository string) (string, error) {
	if workspace.IsURL(repository) {
		return repository, nil
	}
	return isolation.HostPath(repository)
}

// findUnfinished returns the last night with a fingerprint, if that has been stopped short and still has time.
func (s *Service) findUnfinished(ctx context.Context, mark string) (_ execution.Execution, found bool, _ error) {
	if err := s.Executions.Recover(ctx); err != nil {
		return execution.Execution{}, false, fmt.Errorf("look for a night that has been interrupted: %w", err)
	}
	nights, err := s.Executions.List(ctx, execution.Filter{Fingerprint: mark, Limit: 1})
	if err != nil || len(nights) == 0 {
		return execution.Execution{}, false, err
	}
	last := nights[0]
	wasJustCancelled := last.Status == execution.Cancelled && time.Since(last.Finished) < cancelledNightLasts
	if !s.Executions.BeganHere(last) || last.Status.Ended() && !wasJustCancelled {
		return last, false, nil
	}
	if last.Status.Active() {
		return last, true, nil
	}
	input, err := s.Executions.ExactInput(ctx, last.ID)
	if err != nil {
		return last, false, err
	}
	until, err := tasks.ParseUntil(value.Text(input[0].JSON.Get("until")), time.Now())
	return last, until.IsZero() || time.Now().Before(until), err
}
