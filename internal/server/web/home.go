package web

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/night"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
)

const (
	// recentPeriod is how long after its start an execution that has succeeded stays on the home page.
	recentPeriod = 3 * 24 * time.Hour
	// maxHomeTasks is how many tasks of a night the home page has. The night's own page has all.
	maxHomeTasks = 50
)

type homePage struct {
	layout
	// Night is the last one. Once a person has dismissed it, that is nil and DismissedNight is set.
	Night          *nightView
	DismissedNight *night.Report
	// NightProblem says why the last night cannot be read. Its failures are then listed as any others are.
	NightProblem string

	// Approvals are those that await a decision.
	Approvals []approvalRow
	// Broken has the workflows that are switched on, and whose newest version is not in service.
	Broken      []workflowSummary
	MissedTicks []missedTick
	// Stuck has the executions that do not go on unless a person does something.
	Stuck    []executionGroup
	Failures []executionGroup

	UnderWay []executionGroup
	Done     []executionGroup
	Spending spendingChart
}

type approvalRow struct {
	execution.Approval
	Of workflowName
}

type missedTick struct {
	store.MissedTick
	Of   workflowName
	Link string
}

// executionGroup stands for the executions of one workflow that are alike.
type executionGroup struct {
	Of     workflowName
	Status execution.Status
	Rows   []executionRow
	// Count includes the rows, and More does not.
	Count, More int
}

// Concerns counts the things that need a person, besides the night.
func (p homePage) Concerns() int {
	return len(p.Approvals) + len(p.Broken) + len(p.MissedTicks) + len(p.Stuck) + len(p.Failures)
}

func (s *Site) showHome(r *request) (err error) {
	page := homePage{layout: r.layout("Home")}
	// The night comes first, since what it shows is left out of the failures.
	parts := []func(*request, *homePage) error{s.addLastNight, s.addApprovals, s.addWorkflowFaults, s.addUnfinished, s.addEnded}
	for _, add := range parts {
		if err := add(r, &page); err != nil {
			return err
		}
	}
	page.Spending, err = s.chartSpending(r)
	if err != nil {
		return err
	}
	return r.render(http.StatusOK, "home.html", page)
}

func (s *Site) addLastNight(r *request, page *homePage) error {
	if r.caller.Namespace() != "" {
		return nil // The tasks of a night are outside every author's namespace.
	}
	report, err := s.nights().Last(r.Context())
	if errors.Is(err, night.ErrNoNight) {
		return nil
	}
	switch {
	case err != nil:
		_, page.NightProblem = s.explain(r, err)
	case len(report.Tasks) == 0: // Its list was empty, or its workflow only has the name of the shipped one.
	case report.Night.Dismissed:
		page.DismissedNight = &report
	default:
		page.Night, err = s.describeNight(r, report, maxHomeTasks)
		return err
	}
	return nil
}

func (s *Site) addApprovals(r *request, page *homePage) error {
	approvals, err := s.Executions.Approvals(r.Context())
	for _, approval := range approvals {
		if r.caller.CanSee(approval.Workflow) {
			page.Approvals = append(page.Approvals, approvalRow{Approval: approval, Of: s.nameOfWorkflow(approval.Workflow)})
		}
	}
	return err
}

func (s *Site) addWorkflowFaults(r *request, page *homePage) error {
	for _, w := range s.visibleWorkflows(r) {
		if w.State == registry.Broken || w.State == registry.Stale {
			page.Broken = append(page.Broken, w)
		}
	}
	ticks, err := s.Registry.MissedTicks(r.Context())
	for _, tick := range ticks {
		if r.caller.CanSee(tick.Workflow) {
			row := missedTick{MissedTick: tick, Of: s.nameOfWorkflow(tick.Workflow), Link: workflowLink(tick.Workflow)}
			page.MissedTicks = append(page.MissedTicks, row)
		}
	}
	return err
}

func (s *Site) addUnfinished(r *request, page *homePage) error {
	groups, err := s.Executions.Unfinished(r.Context(), execution.Scope{Namespace: r.caller.Namespace()})
	for _, group := range groups {
		switch {
		case slices.ContainsFunc(group.First, isStuck):
			page.Stuck = append(page.Stuck, s.describeGroup(group))
		case group.First[0].WaitingFor != node.WaitForApproval: // Those are listed with their questions.
			page.UnderWay = append(page.UnderWay, s.describeGroup(group))
		}
	}
	return err
}

// isStuck reports whether an execution that has not ended is not going to go on by itself.
func isStuck(e execution.Execution) bool {
	isOverdue := e.Due() && time.Since(e.Wake) > execution.OverdueAfter
	return e.Status == execution.Interrupted || e.NoWorker || e.WaitingFor == node.WaitForAccount || isOverdue
}

func (s *Site) addEnded(r *request, page *homePage) error {
	scope := execution.Scope{Namespace: r.caller.Namespace()}
	if page.Night != nil {
		scope.ExceptNight = page.Night.Night.ID
	}
	failures, err := s.Executions.Failures(r.Context(), scope)
	if err != nil {
		return err
	}
	for _, group := range failures {
		page.Failures = append(page.Failures, s.describeGroup(group))
	}
	successes, err := s.Executions.Successes(r.Context(), scope, firstIDAt(time.Now().Add(-recentPeriod)))
	for _, group := range successes {
		page.Done = append(page.Done, s.describeGroup(group))
	}
	return err
}

func (s *Site) describeGroup(group execution.Group) executionGroup {
	rows := s.listRows(group.First)
	for i, row := range rows {
		if row.Status.Ended() {
			rows[i].At = row.Finished
		}
	}
	return executionGroup{Of: rows[0].Of, Status: rows[0].Status, Rows: rows, Count: group.Count, More: group.Count - len(rows)}
}

// dismissFailures dismisses those of a workflow that the page has counted, and none that has come since.
func (s *Site) dismissFailures(r *request) error {
	until, err := r.timeField("until")
	if err != nil {
		return err
	}
	scope := execution.Scope{Namespace: r.caller.Namespace(), ExceptNight: r.field("night")}
	if err := s.Executions.DismissFailures(r.Context(), scope, r.field("workflow"), until); err != nil {
		return err
	}
	return r.redirect(homePath)
}

func (s *Site) dismissMissedTick(r *request) error {
	schedule := store.Schedule{Workflow: r.field("workflow"), Node: r.field("node")}
	if !r.caller.CanSee(schedule.Workflow) {
		return registry.NotFound(schedule.Workflow)
	}
	tick, err := r.timeField("tick")
	if err != nil {
		return err
	}
	if err := s.Registry.DismissMissedTick(r.Context(), schedule, tick); err != nil {
		return err
	}
	return r.redirect(homePath)
}

// timeField reads a field that holds Unix milliseconds.
func (r *request) timeField(name string) (time.Time, error) {
	ms, err := strconv.ParseInt(r.field(name), 10, 64)
	if err != nil {
		return time.Time{}, unprocessable(name + ": expected a time in milliseconds")
	}
	return time.UnixMilli(ms), nil
}
