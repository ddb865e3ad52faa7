package web

import (
	"fmt"
	"net/http"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
)

// deletePage says what depends on a workflow, before it is deleted.
type deletePage struct {
	layout
	Workflow   workflowSummary
	Dependents []workflowSummary
	// Unfinished counts its executions that have not ended.
	Unfinished int
}

func (s *Site) askToDeleteWorkflow(r *request) error {
	entry, err := s.findWorkflow(r)
	if err != nil {
		return err
	}
	if entry.Latest.File != "" {
		return fmt.Errorf("workflow %q: %w", entry.Latest.ID, registry.ErrInFolder)
	}
	page := deletePage{layout: r.layout("Delete " + entry.Name()), Workflow: summarize(entry, r.caller)}
	// A workflow can call only those of its own author, so the caller can see them all.
	for _, dependent := range s.Registry.Dependents(entry) {
		page.Dependents = append(page.Dependents, summarize(dependent, r.caller))
	}
	groups, err := s.Executions.Unfinished(r.Context(), execution.Scope{Namespace: r.caller.Namespace()})
	if err != nil {
		return err
	}
	for _, group := range groups {
		if group.First[0].Workflow == entry.Latest.ID {
			page.Unfinished += group.Count
		}
	}
	return r.render(http.StatusOK, "workflow-delete.html", page)
}

func (s *Site) deleteWorkflow(r *request) error {
	entry, err := s.findWorkflow(r)
	if err != nil {
		return err
	}
	if err := s.Registry.Delete(r.Context(), entry.Latest.ID); err != nil {
		return err
	}
	return r.redirect("/ui/workflows")
}
