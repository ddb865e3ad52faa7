package registry

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/trigger"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// This file makes the requests with which a server starts executions: for a webhook, a schedule, the
// API, and to run an execution again. Each goes to [service.Service.Start].

// Request returns the request for the execution that a delivery to a webhook starts.
func (r *Route) Request(d node.Delivery) service.Request {
	request := r.Workflow.request(execution.FromWebhook, r.Node.Name, d.Key)
	request.Input = []value.Item{{JSON: d.Input}}
	request.Unacknowledged = d.Response == nil
	return request
}

// request returns the request for one tick. The function advance moves the schedule past that tick.
func (s *Schedule) request(tick time.Time, advance func(store.Tx) error) service.Request {
	request := s.workflow.request(execution.FromSchedule, s.Node, fmt.Sprint(tick.Unix()))
	request.Input = []value.Item{{JSON: trigger.DescribeTime(tick.In(s.Zone))}}
	request.InTransaction = advance
	return request
}

// Start starts a workflow as `run` would. The trigger and the key may be empty, and the input nil.
func (r *Registry) Start(ctx context.Context, id, trigger string, input any, key string) (service.Ticket, error) {
	w, err := r.serving(id)
	if err != nil {
		return service.Ticket{}, err
	}
	plan := w.plan
	if trigger != "" {
		plan, err = plan.From(trigger)
		if err != nil {
			return service.Ticket{}, invalid("trigger", err)
		}
	}
	startNode, occasion := plan.Start()
	request := w.request(execution.FromAPI, startNode, key)
	if input != nil {
		request.Input, err = occasion.Items(input)
		if err != nil {
			return service.Ticket{}, invalid("input", err)
		}
	}
	return r.executions.Start(ctx, request)
}

// Again starts the version of an execution's workflow that is in service now, at the same trigger
// and with the same first items.
func (r *Registry) Again(ctx context.Context, earlier execution.Execution) (service.Ticket, error) {
	if earlier.Origin.Local() {
		return service.Ticket{}, invalid("", errors.New("it was run by hand, with its user's folder and logins; run that command again"))
	}
	w, err := r.serving(earlier.Workflow)
	if err != nil {
		return service.Ticket{}, err
	}
	if _, err := w.plan.From(earlier.StartNode); err != nil {
		return service.Ticket{}, invalid("trigger", err)
	}
	request := w.request(earlier.Origin, earlier.StartNode, "")
	request.Input, err = r.executions.ExactInput(ctx, earlier.ID)
	if err != nil {
		return service.Ticket{}, err
	}
	if slices.ContainsFunc(request.Input, func(item value.Item) bool { return len(item.Binary) > 0 }) {
		return service.Ticket{}, invalid("input", errors.New("it came with files, which stay with their execution; send them again"))
	}
	return r.executions.Start(ctx, request)
}

// serving returns the version of a workflow that is in service.
func (r *Registry) serving(id string) (*Workflow, error) {
	entry, err := r.Get(id)
	if err != nil {
		return nil, err
	}
	if entry.Serving == nil {
		return nil, &InvalidError{entry.Problems}
	}
	return entry.Serving, nil
}

func (w *Workflow) request(origin execution.Origin, startNode, key string) service.Request {
	return service.Request{
		Origin:      origin,
		Workflow:    w.ID,
		Definition:  w.definition,
		StartNode:   startNode,
		DeliveryKey: deliveryKey(origin, startNode, key),
	}
}

// maxKeyLength is the length of the longest delivery key that is stored as it is.
const maxKeyLength = 200

// deliveryKey gives each origin and each trigger keys of its own. The result is a stored format.
func deliveryKey(origin execution.Origin, startNode, key string) string {
	if key == "" {
		return ""
	}
	key = fmt.Sprintf("%s %q %q", origin.Mode(), startNode, key)
	if len(key) > maxKeyLength {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
	}
	return key
}
