package api

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// Workflow is how one stands at a server.
type Workflow struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	State      string    `json:"state" enum:"active,inactive,stale,broken" doc:"Stale means that the newest version is broken, and the last good one is in service."`
	File       string    `json:"file,omitempty" doc:"Only for one in the server's folder."`
	Version    string    `json:"version,omitempty" doc:"That which is in service."`
	Restricted bool      `json:"restricted"`
	Updated    time.Time `json:"updatedAt"`
	Triggers   []Trigger `json:"triggers"`
	Problems   []Problem `json:"problems" doc:"Those of the newest version."`
	// Document is that of the newest version, with secrets redacted.
	Document value.Box `json:"document,omitzero" doc:"Not in lists."`
}

// Trigger is a webhook or a schedule.
type Trigger struct {
	Node    string    `json:"node"`
	Methods []string  `json:"methods,omitempty"`
	Path    string    `json:"path,omitempty"`
	Next    time.Time `json:"nextAt,omitzero" doc:"Only for a schedule that is going to fire."`
}

// Problem is one thing that is wrong with a workflow.
type Problem struct {
	Node    string `json:"node,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
	Warning bool   `json:"warning"`
}

func (s *Server) describe(ctx context.Context, e registry.Entry) Workflow {
	w := Workflow{ID: e.Latest.ID, Name: e.Latest.Name, State: e.State(), File: e.Latest.File, Updated: e.Latest.Updated, Triggers: []Trigger{}, Problems: []Problem{}}
	_, w.Restricted = auth.AuthorOf(w.ID)
	for _, p := range s.Registry.Problems(ctx, e) {
		w.Problems = append(w.Problems, Problem{p.Node, p.Field, s.Redactor.Text(p.Message), p.Warning})
	}
	if e.Serving == nil {
		return w
	}
	w.Name, w.Version = e.Serving.Name, e.Serving.Version
	for _, route := range e.Serving.Routes {
		t := Trigger{Node: route.Node.Name, Methods: route.Methods}
		if exchangeOf(ctx).caller.May(auth.Operate) { // whoever knows it may be able to start the workflow
			t.Path = webhooks + route.Path
		}
		w.Triggers = append(w.Triggers, t)
	}
	for _, schedule := range e.Serving.Schedules {
		t := Trigger{Node: schedule.Node}
		if e.Latest.Active {
			t.Next = schedule.Next(time.Now())
		}
		w.Triggers = append(w.Triggers, t)
	}
	return w
}

// visible makes another's workflow one that does not exist.
func visible(ctx context.Context, id string) error {
	if !exchangeOf(ctx).caller.CanSee(id) {
		return registry.NotFound(id)
	}
	return nil
}

// inSpace returns the id that a caller means: an author need not write their own name.
func inSpace(ctx context.Context, id string) string {
	space := exchangeOf(ctx).caller.Namespace()
	if strings.Contains(id, "~") {
		return id
	}
	return space + id
}

// onWorkflow does something to a workflow, and returns how that then stands.
func (s *Server) onWorkflow(ctx context.Context, id string, f func(id string) error) (*reply[Workflow], error) {
	id = inSpace(ctx, id)
	if err := visible(ctx, id); err != nil {
		return nil, err
	} else if err := f(id); err != nil {
		return nil, err
	}
	e, err := s.Registry.Get(id)
	if err != nil {
		return nil, err
	}
	w := s.describe(ctx, e)
	if exchangeOf(ctx).caller.May(auth.Operate) { // it has the webhooks' paths
		w.Document.Value = s.Redactor.Value(e.Latest.Document)
	}
	return replyWith(w, nil)
}

func readDocument(content []byte) (any, error) {
	v, err := document.Read(bytes.NewReader(content))
	if err != nil {
		return nil, huma.Error422UnprocessableEntity(err.Error())
	}
	return v, nil
}

func (s *Server) addWorkflows(to registrar) {
	add(to, operation{id: "list-workflows", route: "GET /workflows", needs: auth.Read, summary: "List the workflows"},
		func(ctx context.Context, _ *struct{}) (*reply[[]Workflow], error) {
			list := []Workflow{}
			for _, e := range s.Registry.List() {
				if visible(ctx, e.Latest.ID) == nil {
					list = append(list, s.describe(ctx, e))
				}
			}
			return replyWith(list, nil)
		})

	add(to, operation{id: "get-workflow", route: "GET /workflows/{id}", needs: auth.Read, summary: "Get a workflow"},
		func(ctx context.Context, in *byID) (*reply[Workflow], error) {
			return s.onWorkflow(ctx, in.ID, func(string) error { return nil })
		})

	add(to, operation{id: "create-workflow", route: "POST /workflows", needs: auth.Write, takesDocument: true, status: http.StatusCreated, summary: "Add a workflow, given as JSON or YAML, under its own id or name"},
		func(ctx context.Context, in *struct {
			Active  bool `query:"active" default:"true"`
			RawBody []byte
		}) (*reply[Workflow], error) {
			content, err := readDocument(in.RawBody)
			if err != nil {
				return nil, err
			}
			return s.onWorkflow(ctx, registry.ChooseID(content), func(id string) error { return s.Registry.Put(ctx, id, content, in.Active, false) })
		})

	add(to, operation{id: "put-workflow", route: "PUT /workflows/{id}", needs: auth.Write, takesDocument: true, summary: "Add or replace a workflow, given as JSON or YAML"},
		func(ctx context.Context, in *struct {
			ID      string `path:"id"`
			Active  bool   `query:"active" default:"true"`
			RawBody []byte
		}) (*reply[Workflow], error) {
			content, err := readDocument(in.RawBody)
			if err != nil {
				return nil, err
			}
			return s.onWorkflow(ctx, in.ID, func(id string) error { return s.Registry.Put(ctx, id, content, in.Active, true) })
		})

	for verb, state := range map[string]string{"activate": "on", "deactivate": "off"} {
		add(to, operation{id: verb + "-workflow", route: "POST /workflows/{id}/" + verb, needs: auth.Write, summary: "Switch a workflow's webhooks and schedules " + state},
			func(ctx context.Context, in *byID) (*reply[Workflow], error) {
				return s.onWorkflow(ctx, in.ID, func(id string) error { return s.Registry.Activate(ctx, id, state == "on") })
			})
	}

	add(to, operation{id: "delete-workflow", route: "DELETE /workflows/{id}", needs: auth.Write, summary: "Delete a workflow. Its executions go on"},
		func(ctx context.Context, in *byID) (*struct{}, error) {
			id := inSpace(ctx, in.ID)
			if err := visible(ctx, id); err != nil {
				return nil, err
			}
			return nil, s.Registry.Delete(ctx, id)
		})
}
