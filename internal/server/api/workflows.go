package api

import (
	"bytes"
	"context"
	"net/http"
	"time"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

func (s *Server) addWorkflowOperations(r router) {
	register(r, s.listWorkflows, operation{
		id:      "list-workflows",
		route:   "GET /workflows",
		needs:   auth.Read,
		summary: "List the workflows",
	})
	register(r, s.getWorkflow, operation{
		id:      "get-workflow",
		route:   "GET /workflows/{id}",
		needs:   auth.Read,
		summary: "Get a workflow",
	})
	register(r, s.createWorkflow, operation{
		id:            "create-workflow",
		route:         "POST /workflows",
		needs:         auth.Write,
		summary:       "Add a workflow, given as JSON or YAML, under its own id or name",
		takesWorkflow: true,
		successStatus: http.StatusCreated,
	})
	register(r, s.putWorkflow, operation{
		id:            "put-workflow",
		route:         "PUT /workflows/{id}",
		needs:         auth.Write,
		summary:       "Add or replace a workflow, given as JSON or YAML",
		takesWorkflow: true,
	})
	register(r, s.activateWorkflow, operation{
		id:      "activate-workflow",
		route:   "POST /workflows/{id}/activate",
		needs:   auth.Write,
		summary: "Switch a workflow's webhooks and schedules on",
	})
	register(r, s.deactivateWorkflow, operation{
		id:      "deactivate-workflow",
		route:   "POST /workflows/{id}/deactivate",
		needs:   auth.Write,
		summary: "Switch a workflow's webhooks and schedules off",
	})
	register(r, s.deleteWorkflow, operation{
		id:      "delete-workflow",
		route:   "DELETE /workflows/{id}",
		needs:   auth.Write,
		summary: "Delete a workflow. Its executions go on",
	})
}

// Workflow describes a workflow that a server has.
type Workflow struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// State is a [registry.State].
	State      string    `json:"state" enum:"active,inactive,stale,broken" doc:"Stale means that only an older version works."`
	File       string    `json:"file,omitempty" doc:"Set only for a workflow in the server's folder."`
	Version    string    `json:"version,omitempty" doc:"The version that is in service."`
	Restricted bool      `json:"restricted"`
	Updated    time.Time `json:"updatedAt"`
	Triggers   []Trigger `json:"triggers"`
	Problems   []Problem `json:"problems" doc:"What is wrong with the newest version."`
	Document   value.Box `json:"document,omitzero" doc:"The newest version, with its secrets masked. Lists leave it out."`
}

// Trigger is a webhook or a schedule.
type Trigger struct {
	Node    string    `json:"node"`
	Methods []string  `json:"methods,omitempty"`
	Path    string    `json:"path,omitempty"`
	Next    time.Time `json:"nextAt,omitzero" doc:"Set only for a schedule that is going to fire."`
}

// Problem is one thing that is wrong with a workflow.
type Problem struct {
	Node    string `json:"node,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
	Warning bool   `json:"warning"`
	// Step and Line are for a workflow in the short form.
	Step string `json:"step,omitempty"`
	Line int    `json:"line,omitempty"`
}

func (s *Server) listWorkflows(ctx context.Context, _ *emptyRequest) (*jsonResponse[[]Workflow], error) {
	list := []Workflow{}
	for _, entry := range s.Registry.List() {
		if callerOf(ctx).CanSee(entry.Latest.ID) {
			list = append(list, s.describeWorkflow(ctx, entry))
		}
	}
	return respond(list, nil)
}

func (s *Server) getWorkflow(ctx context.Context, in *idRequest) (*jsonResponse[Workflow], error) {
	id, err := visibleWorkflowID(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	return respond(s.workflowWithDocument(ctx, id))
}

type createWorkflowRequest struct {
	Active  bool `query:"active" default:"true"`
	RawBody []byte
}

func (s *Server) createWorkflow(ctx context.Context, in *createWorkflowRequest) (*jsonResponse[Workflow], error) {
	content, warnings, err := document.ReadWorkflow(bytes.NewReader(in.RawBody))
	if err != nil {
		return nil, unprocessable(err)
	}
	return respond(s.storeWorkflow(ctx, registry.ChooseID(content), content, warnings, registry.PutOptions{Active: in.Active}))
}

type putWorkflowRequest struct {
	ID      string `path:"id"`
	Active  bool   `query:"active" default:"true"`
	RawBody []byte
}

func (s *Server) putWorkflow(ctx context.Context, in *putWorkflowRequest) (*jsonResponse[Workflow], error) {
	content, warnings, err := document.ReadWorkflow(bytes.NewReader(in.RawBody))
	if err != nil {
		return nil, unprocessable(err)
	}
	return respond(s.storeWorkflow(ctx, in.ID, content, warnings, registry.PutOptions{Active: in.Active, Replace: true}))
}

// storeWorkflow adds the warnings about the text to its answer, since the text itself is not stored.
func (s *Server) storeWorkflow(ctx context.Context, id string, content any, warnings []string, o registry.PutOptions) (Workflow, error) {
	id, err := visibleWorkflowID(ctx, id)
	if err != nil {
		return Workflow{}, err
	}
	if err := s.Registry.Put(ctx, id, content, o); err != nil {
		return Workflow{}, err
	}
	stored, err := s.workflowWithDocument(ctx, id)
	for _, warning := range warnings {
		stored.Problems = append(stored.Problems, Problem{Message: warning, Warning: true})
	}
	return stored, err
}

func (s *Server) activateWorkflow(ctx context.Context, in *idRequest) (*jsonResponse[Workflow], error) {
	return respond(s.setWorkflowActive(ctx, in.ID, true))
}

func (s *Server) deactivateWorkflow(ctx context.Context, in *idRequest) (*jsonResponse[Workflow], error) {
	return respond(s.setWorkflowActive(ctx, in.ID, false))
}

func (s *Server) setWorkflowActive(ctx context.Context, id string, active bool) (Workflow, error) {
	id, err := visibleWorkflowID(ctx, id)
	if err != nil {
		return Workflow{}, err
	}
	if err := s.Registry.SetActive(ctx, id, active); err != nil {
		return Workflow{}, err
	}
	return s.workflowWithDocument(ctx, id)
}

func (s *Server) deleteWorkflow(ctx context.Context, in *idRequest) (*noContent, error) {
	id, err := visibleWorkflowID(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	return nil, s.Registry.Delete(ctx, id)
}

// workflowWithDocument describes one workflow. It has the document only for a caller who may see the
// paths of the webhooks in it.
func (s *Server) workflowWithDocument(ctx context.Context, id string) (Workflow, error) {
	entry, err := s.Registry.Get(id)
	if err != nil {
		return Workflow{}, err
	}
	w := s.describeWorkflow(ctx, entry)
	if callerOf(ctx).CanSeeWebhookPaths() {
		w.Document.Value = s.Redactor.Value(entry.Latest.Document)
	}
	return w, nil
}

func (s *Server) describeWorkflow(ctx context.Context, entry registry.Entry) Workflow {
	latest := entry.Latest
	_, restricted := auth.AuthorOf(latest.ID)
	w := Workflow{
		ID:         latest.ID,
		Name:       entry.Name(),
		State:      string(entry.State()),
		File:       latest.File,
		Restricted: restricted,
		Updated:    latest.Updated,
		Triggers:   []Trigger{},
		Problems:   []Problem{},
	}
	if entry.Serving != nil {
		w.Version = entry.Serving.Version
	}
	for _, trigger := range entry.Triggers(callerOf(ctx)) {
		w.Triggers = append(w.Triggers, Trigger(trigger))
	}
	for _, p := range s.Registry.Problems(ctx, entry) {
		p.Message = s.Redactor.Text(p.Message)
		w.Problems = append(w.Problems, Problem(p))
	}
	return w
}
