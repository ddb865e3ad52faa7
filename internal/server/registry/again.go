package registry

import (
	"context"
	"errors"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/execution/journal"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Again starts the version that is in service of an execution's workflow, at the same trigger and
// with the same first items.
func (r *Roster) Again(ctx context.Context, was store.Execution) (service.Ticket, error) {
	e, err := r.Get(was.Workflow)
	if was.Host != "" {
		return service.Ticket{}, invalid("", errors.New("it was run by hand, with its user's folder and logins; run that command again"))
	} else if err != nil {
		return service.Ticket{}, err
	} else if e.Serving == nil {
		return service.Ticket{}, &Invalid{e.Problems}
	} else if _, err := e.Serving.plan.From(was.Start); err != nil {
		return service.Ticket{}, invalid("trigger", err)
	}
	past, err := journal.ReadExact(ctx, r.store, was.ID)
	if err != nil {
		return service.Ticket{}, err
	} else if slices.ContainsFunc(past.Input, func(item value.Item) bool { return len(item.Binary) > 0 }) {
		return service.Ticket{}, invalid("input", errors.New("it came with files, which stay with their execution; send them again"))
	}
	return r.start(ctx, e.Serving, worker.Request{Start: was.Start, Input: past.Input, Mode: was.Mode})
}
