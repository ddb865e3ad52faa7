package registry

// This file has all the ways in which a server starts an execution: for a webhook, for a schedule, for a
// request to the API or the web page, and to run an execution again. Each fills in a [service.Request] with
// its origin, and hands that to [service.Service.Start].

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/trigger"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// StartFromWebhook starts the execution for a request that the route's trigger has accepted. This is where
// a webhook becomes an execution.
func (r *Registry) StartFromWebhook(ctx context.Context, route *Route, delivery node.Delivery) (service.Ticket, error) {
	key := delivery.Key
	for {
		request := route.Workflow.newRequest(execution.FromWebhook, route.Node.Name, key)
		request.Input = []value.Item{{JSON: delivery.Input}}
		// If the trigger has no response of its own, the caller hears nothing until the workflow responds.
		request.Unacknowledged = delivery.Response == nil
		ticket, err := r.executions.Start(ctx, request)
		if err != nil || !ticket.Duplicate || !delivery.RetryIfFailed {
			return ticket, err
		}
		earlier, err := r.executions.Get(ctx, ticket.ID)
		if err != nil || earlier.Status != execution.Error {
			return ticket, err
		}
		// The next try has a key of its own, so that two repeats which arrive together start only one.
		key = delivery.Key + " after " + ticket.ID
	}
}

// startFromSchedule starts the execution for one tick. The transaction that creates it also advances
// the schedule.
func (r *Registry) startFromSchedule(ctx context.Context, s *Schedule, tick time.Time, advance advanceFunc) (service.Ticket, error) {
	request := s.workflow.newRequest(execution.FromSchedule, s.Node, fmt.Sprint(tick.Unix()))
	request.Input = []value.Item{{JSON: trigger.DescribeTime(tick.In(s.Zone))}}
	request.InTransaction = advance
	return r.executions.Start(ctx, request)
}

// StartOptions are the choices of whoever starts a workflow through the API or the web page. All are optional.
type StartOptions struct {
	// Trigger is the name of the node to start at. The default is the one that `nightherd run` would choose.
	Trigger string
	// Input is what `nightherd run --input` takes: the first items, or a webhook's body.
	Input any
	// IdempotencyKey makes a second request with the same key start nothing.
	IdempotencyKey string
	// Credentials names a stored key for some of the workflow's [Registry.OpenKeyTypes].
	Credentials map[string]string
}

// StartFromAPI starts the version of a workflow that is in service, even if its triggers are switched off.
func (r *Registry) StartFromAPI(ctx context.Context, id string, o StartOptions) (service.Ticket, error) {
	w, err := r.servingVersion(id)
	if err != nil {
		return service.Ticket{}, err
	}
	w, err = r.withCredentials(ctx, w, o.Credentials)
	if err != nil {
		return service.Ticket{}, err
	}
	plan := w.plan
	if o.Trigger != "" {
		plan, err = plan.From(o.Trigger)
		if err != nil {
			return service.Ticket{}, invalid("trigger", err)
		}
	}
	startNode, occasion := plan.Start()
	request := w.newRequest(execution.FromAPI, startNode, o.IdempotencyKey)
	if o.Input != nil {
		request.Input, err = occasion.Items(o.Input)
		if err != nil {
			return service.Ticket{}, invalid("input", err)
		}
	}
	if err := plan.CheckInput(request.Input); err != nil {
		return service.Ticket{}, invalid("input", err)
	}
	return r.executions.Start(ctx, request)
}

// StartAgain starts the version of an execution's workflow that is in service now. The new execution has
// the same origin, trigger and first items as the earlier one, and the same key if that was chosen for it.
func (r *Registry) StartAgain(ctx context.Context, earlier execution.Execution) (service.Ticket, error) {
	if earlier.Origin.Local() {
		return service.Ticket{}, invalid("", errors.New("it is a local run, with its user's folder and logins; run that command again"))
	}
	w, err := r.servingVersion(earlier.Workflow)
	if err != nil {
		return service.Ticket{}, err
	}
	if earlier.Origin == execution.FromAPI {
		document, err := r.executions.Document(ctx, earlier)
		if err != nil {
			return service.Ticket{}, err
		}
		w, err = r.withCredentials(ctx, w, shipped.ReadSettings(document).Credentials)
		if err != nil {
			return service.Ticket{}, err
		}
	}
	if _, err := w.plan.From(earlier.StartNode); err != nil {
		return service.Ticket{}, invalid("trigger", err)
	}
	request := w.newRequest(earlier.Origin, earlier.StartNode, "")
	request.Input, err = r.executions.ExactInput(ctx, earlier.ID)
	if err != nil {
		return service.Ticket{}, err
	}
	if slices.ContainsFunc(request.Input, func(item value.Item) bool { return len(item.Binary) > 0 }) {
		return service.Ticket{}, invalid("input", errors.New("it came with files, which stay with their execution; send them again"))
	}
	return r.executions.Start(ctx, request)
}

// servingVersion returns the version of a workflow that is in service.
func (r *Registry) servingVersion(id string) (*Workflow, error) {
	entry, err := r.Get(id)
	if err != nil {
		return nil, err
	}
	if entry.Serving == nil {
		return nil, &InvalidError{Problems: entry.Problems}
	}
	return entry.Serving, nil
}

func (w *Workflow) newRequest(origin execution.Origin, startNode, key string) service.Request {
	return service.Request{
		Origin:      origin,
		Workflow:    w.ID,
		Definition:  w.definition,
		StartNode:   startNode,
		DeliveryKey: deliveryKey(origin, startNode, key),
	}
}

// maxKeyLength is the length of the longest delivery key that is stored as it is. A longer one is hashed.
const maxKeyLength = 200

// deliveryKey qualifies a caller's key, so that the same key at another origin or trigger is no duplicate.
// Its results are stored, so their form must not change.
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
