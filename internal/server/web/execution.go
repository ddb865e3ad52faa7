package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/journal"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

const (
	// maxTimeline is how many steps the timeline has, from the last.
	maxTimeline = 300
	// holdFor is how long a request for events waits for one.
	holdFor = 3 * time.Second
)

// record is an execution with what its journal holds.
type record struct {
	execution.Execution
	history   *journal.History
	steps     []*engine.Step
	workflow  *workflow.Workflow
	approvals []execution.Approval
}

// find returns the execution in the path, if the caller can see it.
func (v *visit) find() (execution.Execution, error) {
	id := v.r.PathValue("id")
	e, err := v.Executions.Get(v.ctx, id)
	if err == nil && !v.caller.CanSee(e.Workflow) {
		return execution.Execution{}, fmt.Errorf("execution %q: %w", id, store.ErrNotFound)
	}
	return e, err
}

func (v *visit) load() (r *record, err error) {
	r = &record{workflow: &workflow.Workflow{}}
	if r.Execution, err = v.find(); err != nil {
		return nil, err
	} else if r.history, err = v.Executions.History(v.ctx, r.ID); err != nil {
		return nil, err
	}
	r.steps = slices.DeleteFunc(r.history.Steps().Steps, (*engine.Step).Idle)
	document, err := v.Executions.Document(v.ctx, r.Execution)
	if err != nil {
		return nil, err
	}
	r.workflow = v.parse(document)
	r.approvals, err = v.Executions.ApprovalsOf(v.ctx, r.ID)
	return r, err
}

// parse returns as much of a workflow as can be read. The roster knows what is wrong with it.
func (v *visit) parse(document any) *workflow.Workflow {
	return workflow.Parse(v.Redactor.Value(document), &workflow.Problems{})
}

// Path returns that of the execution's page.
func (r *record) Path() string { return "/ui/executions/" + r.ID }

// Resumable reports whether it has stopped short.
func (r *record) Resumable() bool {
	return r.Status == execution.Interrupted || r.Status == execution.Error || r.Status == execution.Cancelled
}

func typeOf(n *workflow.Node) string { return n.Type[strings.LastIndexByte(n.Type, '.')+1:] }

// is reports whether a node is enabled, and has a type whose short name fits.
func (r *record) is(name string, fits func(typ string) bool) bool {
	return slices.ContainsFunc(r.workflow.Nodes, func(n *workflow.Node) bool { return n.Name == name && !n.Disabled && fits(typeOf(n)) })
}

// last returns the latest item list that a node of a type has given and that has a field. Going by
// the type keeps a webhook's body from passing for evidence.
func (r *record) last(typ, field string) (items []node.Args) {
	for _, step := range slices.Backward(r.steps) {
		if !r.is(step.Node, func(name string) bool { return name == typ }) {
			continue
		}
		for _, item := range step.Items() {
			if json := (node.Args{Object: item.JSON}); json.Has(field) {
				items = append(items, json)
			}
		}
		if items != nil {
			break
		}
	}
	return items
}

// question is an approval as the page shows it.
type question struct {
	execution.Approval
	Open bool
	// Loops is set if a rejection can lead back to the question, and so to another attempt.
	Loops bool
}

func (r *record) questions() (list []question) {
	for _, a := range r.approvals {
		q := question{Approval: a, Open: a.Decision == nil && !r.Status.Ended() && r.Status != execution.Interrupted}
		for _, n := range r.workflow.Nodes {
			q.Loops = q.Loops || n.Name == a.Node && typeOf(n) == "approval" && len(n.Wires) > 1 && leadsTo(n.Wires[1], n, map[*workflow.Node]bool{})
		}
		list = append(list, q)
	}
	return list
}

func leadsTo(wires []workflow.Wire, goal *workflow.Node, seen map[*workflow.Node]bool) bool {
	return slices.ContainsFunc(wires, func(w workflow.Wire) bool {
		if w.To == goal || seen[w.To] {
			return w.To == goal
		}
		seen[w.To] = true
		return leadsTo(slices.Concat(w.To.Wires...), goal, seen)
	})
}

// moment is a row of the timeline. X and Width are hundredths of the whole.
type moment struct {
	Node, Link, Status string
	Run                int
	From, To           time.Time
	X, Width           float64
}

func stepStatus(step *engine.Step) string {
	if step.Error != "" {
		return string(execution.Error)
	}
	return string(execution.Success)
}

func (r *record) timeline() (rows []moment) {
	end := r.Created
	for _, step := range r.steps {
		rows, end = append(rows, moment{Node: step.Node, Link: r.Path() + "/steps/" + step.Key, Status: stepStatus(step), Run: step.Run + 1, From: step.Started, To: step.Finished}), step.Finished
	}
	// A step is in the journal once it has finished. One that is open began when the last ended.
	if r.Step != "" && !r.Status.Ended() && r.Status != execution.Queued && (rows == nil || rows[len(rows)-1].Node != r.Step || r.InDoubt) {
		rows = append(rows, moment{Node: r.Step, Status: string(r.Status), From: end, To: time.Now()})
	}
	// The bars follow each other, so that a night spent waiting does not squeeze the work to nothing.
	var whole, sum float64
	for _, row := range rows {
		whole += row.length()
	}
	for i, row := range rows {
		rows[i].X, rows[i].Width = sum/max(whole, 1e-3)*99, 1+row.length()/max(whole, 1e-3)*99
		sum += row.length()
	}
	return rows
}

func (m moment) length() float64 {
	if m.Status == string(execution.Waiting) || m.Status == string(execution.Interrupted) {
		return 0
	}
	return max(0, m.To.Sub(m.From).Seconds())
}

func (v *visit) execution() error {
	r, err := v.load()
	if err != nil {
		return err
	}
	lines, err := v.Budget.Lines(v.ctx, budget.Scope{Execution: r.ID})
	if err != nil {
		return err
	}
	var spent budget.Total
	for _, l := range lines {
		spent.Add(l.Total)
	}
	rows := r.timeline()
	_, notServed := v.Registry.Get(r.Workflow)
	return v.show("execution", r.Workflow+" "+short(r.ID), data{
		"E": r, "Preload": r.Path() + "/events?after=0", "Spent": spent, "Graph": draw(r.workflow, r.marks(rows)), "Questions": r.questions(), "Served": notServed == nil && !r.Origin.Local(),
		"Timeline": rows[max(0, len(rows)-maxTimeline):], "Earlier": max(0, len(rows)-maxTimeline),
		"Published": r.last("publish", "branch"), "Changed": r.last("verify", "change") != nil,
	})
}

// marks returns how each node stands, by its latest step.
func (r *record) marks(timeline []moment) map[string]mark {
	marks := map[string]mark{}
	for _, row := range timeline {
		name := row.Node
		if row.Link == "" { // the open step may be in a sub-workflow
			name, _, _ = strings.Cut(name, " > ")
		}
		m := mark{Status: row.Status, Link: cmp.Or(row.Link, "#transcript"), Fed: map[string]bool{}}
		if row.Run > 1 {
			m.Note = count(row.Run, "run")
		}
		if row.Link == "" && len(r.steps) > 0 {
			m.Fed[r.steps[len(r.steps)-1].Node] = true
		}
		marks[name] = m
	}
	for _, step := range r.steps {
		for _, source := range step.Sources {
			marks[step.Node].Fed[source.Step.Node] = true
		}
	}
	return marks
}

func (v *visit) control() error {
	e, err := v.find()
	if err != nil {
		return err
	}
	switch v.r.PathValue("verb") {
	case "cancel":
		_, err = v.Executions.Cancel(v.ctx, e.ID)
	case "resume":
		_, err = v.Executions.Requeue(v.ctx, e.ID)
	case "again":
		ticket, againErr := v.Registry.Again(v.ctx, e)
		e.ID, err = ticket.ID, againErr
	default:
		err = refusal{http.StatusNotFound, "there is no such action"}
	}
	if err != nil {
		return err
	}
	return v.goTo("/ui/executions/" + e.ID)
}

// events answers with the next events after a number, and waits a little if there are none yet.
// The page keeps the number, so it loses nothing when a request fails, and holds no connection for
// long: a browser has only six for all its tabs.
func (v *visit) events() error {
	e, err := v.find() // the status comes first, so that no event before it is missed
	if err != nil {
		return err
	}
	after, _ := strconv.ParseInt(v.r.FormValue("after"), 10, 64) // from the start, if it is no number
	pages, err := v.Executions.LogPages(v.ctx, e.ID, after)
	if err == nil && len(pages) == 0 {
		hold, cancel := context.WithTimeout(v.ctx, holdFor)
		defer cancel()
		if errors.Is(v.Executions.Log(hold, e.ID, after, true, func(execution.Event) error { return io.EOF }), io.EOF) {
			pages, err = v.Executions.LogPages(v.ctx, e.ID, after)
		}
	}
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(v.w, `{"status":%q,"pages":[`, e.Status)
	for i, p := range pages {
		fmt.Fprintf(v.w, `%s{"last":%d,"events":%s}`, strings.Repeat(",", min(i, 1)), p.Last, p.JSON)
	}
	fmt.Fprint(v.w, "]}")
	return nil
}
