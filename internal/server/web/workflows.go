package web

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// workflowSummary is what the pages say of a workflow in the registry.
type workflowSummary struct {
	workflowName
	State registry.State
	// File is empty unless the workflow is in the server's folder.
	File string
	Link string
	// Active means that its triggers are switched on, and CanRun that some version of it is in service.
	Active, CanRun bool
	Triggers       []trigger
}

// trigger is a webhook or a schedule. Next is also set for a schedule that is switched off, to when it would fire.
type trigger struct {
	registry.Trigger
	// Zone is that of a schedule's rule.
	Zone string
	Off  bool
}

func listTriggers(entry registry.Entry, caller auth.Caller) []trigger {
	var triggers []trigger
	for _, t := range entry.Triggers(caller) {
		shown := trigger{Trigger: t, Off: !entry.Latest.Active}
		for _, schedule := range entry.Serving.Schedules {
			if schedule.Node == t.Node {
				shown.Next = schedule.Next(time.Now())
				shown.Zone = zoneName(schedule.Zone)
			}
		}
		triggers = append(triggers, shown)
	}
	return triggers
}

func zoneName(zone *time.Location) string {
	if zone == time.Local {
		return "the server's time zone, " + time.Now().Format("MST")
	}
	return zone.String()
}

// shortListLength is how many executions a workflow's page has.
const shortListLength = 8

func workflowLink(id string) string { return "/ui/workflows/" + url.PathEscape(id) }

func summarize(entry registry.Entry, caller auth.Caller) workflowSummary {
	return workflowSummary{
		workflowName: workflowName{ID: entry.Latest.ID, Name: entry.Name()},
		State:        entry.State(),
		File:         entry.Latest.File,
		Link:         workflowLink(entry.Latest.ID),
		Active:       entry.Latest.Active,
		CanRun:       entry.Serving != nil,
		Triggers:     listTriggers(entry, caller),
	}
}

func (s *Site) visibleWorkflows(r *request) []workflowSummary {
	var list []workflowSummary
	for _, entry := range s.Registry.List() {
		if r.caller.CanSee(entry.Latest.ID) {
			list = append(list, summarize(entry, r.caller))
		}
	}
	return list
}

// findWorkflow returns the workflow that the request's path names. One that the caller cannot see is not
// found, just as if it did not exist.
func (s *Site) findWorkflow(r *request) (registry.Entry, error) {
	id := r.PathValue("id")
	if !r.caller.CanSee(id) {
		return registry.Entry{}, registry.NotFound(id)
	}
	return s.Registry.Get(id)
}

type workflowsPage struct {
	layout
	Workflows []workflowSummary
	Shipped   []shippedWorkflow
}

type shippedWorkflow struct{ Name, Summary string }

func (s *Site) showWorkflows(r *request) error {
	page := workflowsPage{layout: r.layout("Workflows"), Workflows: s.visibleWorkflows(r)}
	for _, name := range shipped.Names() {
		page.Shipped = append(page.Shipped, shippedWorkflow{Name: name, Summary: shipped.Summary(name)})
	}
	return r.render(http.StatusOK, "workflows.html", page)
}

// validation is what is wrong with a workflow, and its graph with those places marked.
type validation struct {
	Findings workflow.Problems
	Graph    *graph
}

// describeValidation takes the untrusted sources as [registry.Workflow.Untrusted] gives them.
func (s *Site) describeValidation(content any, problems workflow.Problems, untrusted map[string]string) validation {
	annotations := map[string]annotation{}
	for nodeName, source := range untrusted {
		annotations[nodeName] = annotation{Untrusted: source}
	}
	var findings workflow.Problems
	for _, problem := range problems {
		problem.Message = s.Redactor.Text(problem.Message)
		findings = append(findings, problem)

		a := annotations[problem.Node]
		a.Link = "#findings"
		switch {
		case !problem.Warning:
			a.Status = "broken"
		case a.Status == "":
			a.Status = "warning"
		}
		annotations[problem.Node] = a
	}
	return validation{Findings: findings, Graph: drawGraph(s.parseForDisplay(content), annotations)}
}

type workflowPage struct {
	layout
	validation
	Workflow workflowSummary
	Latest   []executionRow
	// Problem says why the form that was sent has failed. Input and Trigger fill that form in again.
	Problem        string
	Input, Trigger string
	// Form is nil unless the workflow declares inputs.
	Form *inputForm
	Keys []keyField
}

func (s *Site) showWorkflow(r *request) error { return s.renderWorkflow(r, http.StatusOK, "") }

// showWorkflowWithError shows the workflow's page again, after one of its forms has failed.
func (s *Site) showWorkflowWithError(r *request, err error) error {
	status, problem := s.explain(r, err)
	return s.renderWorkflow(r, status, problem)
}

func (s *Site) renderWorkflow(r *request, status int, problem string) error {
	entry, err := s.findWorkflow(r)
	if err != nil {
		return err
	}
	executions, err := s.Executions.List(r.Context(), execution.Filter{Workflow: entry.Latest.ID, Limit: shortListLength})
	if err != nil {
		return err
	}
	problems := s.Registry.Problems(r.Context(), entry)
	page := workflowPage{
		layout:     r.layout(entry.Name()),
		validation: s.describeValidation(entry.Latest.Document, problems, entry.Latest.Untrusted()),
		Workflow:   summarize(entry, r.caller),
		Latest:     s.listRows(executions),
		Problem:    problem,
		Input:      r.field("input"),
		Trigger:    r.field("trigger"),
		Form:       newInputForm(entry.Serving.Inputs(), r),
	}
	page.Keys, err = s.offerKeys(r, entry)
	if err != nil {
		return err
	}
	return r.render(status, "workflow.html", page)
}

func (s *Site) runWorkflow(r *request) error {
	entry, err := s.findWorkflow(r)
	if err != nil {
		return err
	}
	options := registry.StartOptions{Trigger: r.field("trigger")}
	options.Input, err = readInput(r, entry)
	if err != nil {
		return s.showWorkflowWithError(r, err)
	}
	options.Credentials, err = s.chosenKeys(r, entry)
	if err != nil {
		return s.showWorkflowWithError(r, err)
	}
	ticket, err := s.Registry.StartFromAPI(r.Context(), entry.Latest.ID, options)
	if err != nil {
		return s.showWorkflowWithError(r, err)
	}
	return r.redirect(executionLink(ticket.ID))
}

// readInput returns the run form's text, or else what its fields say. It returns nil if there is neither.
func readInput(r *request, entry registry.Entry) (any, error) {
	if text := r.field("input"); strings.TrimSpace(text) != "" {
		input, err := document.Read(strings.NewReader(text))
		if err != nil {
			return nil, unprocessable("input: " + err.Error())
		}
		return input, nil
	}
	if r.field(hasInputFields) == "" || r.field("trigger") != "" {
		return nil, nil
	}
	return readInputForm(entry.Serving.Inputs(), r)
}

func (s *Site) switchTriggers(r *request) error {
	entry, err := s.findWorkflow(r)
	if err != nil {
		return err
	}
	if err := s.Registry.SetActive(r.Context(), entry.Latest.ID, r.field("active") == "true"); err != nil {
		return s.showWorkflowWithError(r, err)
	}
	return r.redirect(workflowLink(entry.Latest.ID))
}
