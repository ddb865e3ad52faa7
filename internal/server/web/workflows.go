package web

import (
	"errors"
	"io"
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

// served is a workflow as the pages show it.
type served struct {
	ID, Name, State, File, Link string
	Active, Runs                bool
	Triggers                    []trigger
}

type trigger struct {
	Node, Address string
	Next          time.Time
}

func (v *visit) describe(e registry.Entry) served {
	w := served{ID: e.Latest.ID, Name: e.Latest.Name, State: e.State(), File: e.Latest.File, Link: "/ui/workflows/" + url.PathEscape(e.Latest.ID), Active: e.Latest.Active, Runs: e.Serving != nil}
	if e.Serving == nil {
		return w
	}
	w.Name = e.Serving.Name
	for _, route := range e.Serving.Routes {
		t := trigger{Node: route.Node.Name, Address: strings.Join(route.Methods, ", ")}
		if v.caller.May(auth.Operate) { // whoever knows it may be able to start the workflow
			t.Address += " /webhook/" + route.Path
		}
		w.Triggers = append(w.Triggers, t)
	}
	for _, schedule := range e.Serving.Schedules {
		t := trigger{Node: schedule.Node, Address: "schedule"}
		if w.Active {
			t.Next = schedule.Next(time.Now())
		}
		w.Triggers = append(w.Triggers, t)
	}
	return w
}

func (v *visit) served() (list []served) {
	for _, e := range v.Registry.List() {
		if v.caller.CanSee(e.Latest.ID) {
			list = append(list, v.describe(e))
		}
	}
	return list
}

func (v *visit) workflows() error {
	var ready []fact
	for _, name := range shipped.Names() {
		ready = append(ready, fact{name, shipped.Summary(name)})
	}
	return v.show("workflows", "Workflows", data{"List": v.served(), "Shipped": ready})
}

// entry returns the workflow in the path, if the caller can see it.
func (v *visit) entry() (registry.Entry, error) {
	id := v.r.PathValue("id")
	if !v.caller.CanSee(id) {
		return registry.Entry{}, registry.NotFound(id)
	}
	return v.Registry.Get(id)
}

// assess puts a workflow's graph and problems into d.
func (v *visit) assess(d data, document any, problems workflow.Problems, untrusted map[string]string) {
	marks := map[string]mark{}
	for name, source := range untrusted {
		marks[name] = mark{Untrusted: source}
	}
	for i, p := range problems {
		m := marks[p.Node]
		if m.Link = "#findings"; !p.Warning {
			m.Status = "broken"
		} else if m.Status == "" {
			m.Status = "warning"
		}
		marks[p.Node], problems[i].Message = m, v.Redactor.Text(p.Message)
	}
	d["Graph"], d["Findings"] = draw(v.parse(document), marks), problems
}

func (v *visit) workflow() error { return v.showWorkflow(http.StatusOK, "") }

// fixInput shows what the shipped workflow fix takes.
const fixInput = `{
  "task": "",
  "verify": "make test",
  "repository": ".",
  "approve": true
}`

func (v *visit) showWorkflow(status int, problem string) error {
	e, err := v.entry()
	if err != nil {
		return err
	}
	recent, err := v.Executions.List(v.ctx, execution.Filter{Workflow: e.Latest.ID, Limit: homeRows})
	if err != nil {
		return err
	}
	w := v.describe(e)
	d := data{"W": w, "Recent": recent, "Problem": problem, "Input": v.text("input"), "Trigger": v.text("trigger")}
	if v.assess(d, e.Latest.Document, v.Registry.Problems(v.ctx, e), e.Latest.Untrusted()); problem == "" && w.Name == "fix" {
		d["Input"] = fixInput
	}
	return v.render(status, "workflow", w.Name, d)
}

func (v *visit) run() error {
	e, err := v.entry()
	if err != nil {
		return err
	}
	var input any
	if text := v.text("input"); strings.TrimSpace(text) != "" {
		if input, err = document.Read(strings.NewReader(text)); err != nil {
			return v.showWorkflow(http.StatusUnprocessableEntity, "input: "+err.Error())
		}
	}
	ticket, err := v.Registry.Start(v.ctx, e.Latest.ID, v.text("trigger"), input, "")
	if err != nil {
		return v.showWorkflow(v.explain(err))
	}
	return v.goTo("/ui/executions/" + ticket.ID)
}

func (v *visit) switchWorkflow() error {
	e, err := v.entry()
	if err != nil {
		return err
	} else if err := v.Registry.Activate(v.ctx, e.Latest.ID, v.text("active") == "true"); err != nil {
		return v.showWorkflow(v.explain(err))
	}
	return v.goTo(v.describe(e).Link)
}

func (v *visit) importForm() error {
	text, _ := shipped.Text(v.r.FormValue("shipped")) // without one, the form is empty
	return v.show("import", "Import a workflow", data{"Text": text})
}

// importWorkflow adds a workflow with its triggers off, or shows what stands in its way.
func (v *visit) importWorkflow() error {
	text := v.text("text")
	if file, _, err := v.r.FormFile("file"); err == nil {
		defer file.Close()
		content, err := io.ReadAll(file)
		if err != nil {
			return err
		}
		text = string(content)
	}
	d := data{"Text": text}
	content, err := document.Read(strings.NewReader(text))
	if err != nil {
		d["Problem"] = err.Error()
		return v.render(http.StatusUnprocessableEntity, "import", "Import a workflow", d)
	}
	id := v.caller.Namespace() + registry.ChooseID(content)
	old, _ := v.Registry.Get(id) // there may be none
	if err = v.Registry.Put(v.ctx, id, content, old.Latest != nil && old.Latest.Active, v.text("replace") != ""); err == nil {
		return v.goTo("/ui/workflows/" + url.PathEscape(id))
	}
	status, problem := v.explain(err)
	if broken, ok := errors.AsType[*registry.InvalidError](err); ok {
		problem = "it was not imported; the findings say why"
		v.assess(d, content, broken.Problems, nil)
	}
	d["Problem"] = problem
	return v.render(status, "import", "Import a workflow", d)
}
