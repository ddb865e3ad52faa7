package registry

import (
	"time"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Entry is one workflow in the registry.
type Entry struct {
	// Latest is the newest version, and Problems is what is wrong with that version.
	Latest   *Workflow
	Problems workflow.Problems
	// Serving is the last good version, or nil if there is none. New executions use it.
	Serving *Workflow
}

// Name returns that of the version in service, or else of the newest.
func (e Entry) Name() string {
	if e.Serving != nil {
		return e.Serving.Name
	}
	return e.Latest.Name
}

// State says whether a workflow is in service. The values are part of the API.
type State string

// The states.
const (
	// Active means that the newest version is in service.
	Active State = "active"
	// Inactive means that the workflow's webhooks and schedules are switched off.
	Inactive State = "inactive"
	// Stale means that the newest version is broken, and an older one is in service.
	Stale State = "stale"
	// Broken means that no version is in service.
	Broken State = "broken"
)

// States lists every state.
func States() []State { return []State{Active, Inactive, Stale, Broken} }

// State returns the state of the workflow.
func (e Entry) State() State {
	switch {
	case !e.Latest.Active:
		return Inactive
	case e.Serving == nil:
		return Broken
	case e.Serving != e.Latest:
		return Stale
	}
	return Active
}

// triggersOn reports whether the workflow takes webhooks and follows its schedules.
func (e Entry) triggersOn() bool { return e.Serving != nil && e.Latest.Active }

// Trigger describes a webhook or a schedule to a person.
type Trigger struct {
	Node string
	// Methods and Path are set for a webhook. Path is empty for a caller who may not see it.
	Methods []string
	Path    string
	// Next is set for a schedule that is going to fire.
	Next time.Time
}

// Triggers lists the webhooks and the schedules of the version in service, as a caller may see them.
func (e Entry) Triggers(caller auth.Caller) []Trigger {
	if e.Serving == nil {
		return nil
	}
	var triggers []Trigger
	for _, route := range e.Serving.Routes {
		trigger := Trigger{Node: route.Node.Name, Methods: route.Methods}
		if caller.CanSeeWebhookPaths() {
			trigger.Path = route.urlPath()
		}
		triggers = append(triggers, trigger)
	}
	for _, schedule := range e.Serving.Schedules {
		trigger := Trigger{Node: schedule.Node}
		if e.Latest.Active {
			trigger.Next = schedule.Next(time.Now())
		}
		triggers = append(triggers, trigger)
	}
	return triggers
}
