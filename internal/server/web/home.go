package web

import (
	"net/http"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

const (
	// shortListLength is how many executions of each status the home page has, and how many a workflow's page has.
	shortListLength = 8
	// recentPeriod is how long after its start an execution that has ended stays on the home page.
	recentPeriod = 3 * 24 * time.Hour
)

type homePage struct {
	layout
	// Approvals are those that await a decision.
	Approvals []execution.Approval
	// Troubled has the executions that are interrupted or have failed.
	Troubled []execution.Execution
	// UnderWay leaves out the executions that are listed with their approvals.
	UnderWay []execution.Execution
	Done     []execution.Execution
	Spending spendingChart
}

func (s *Site) showHome(r *request) error {
	approvals, err := s.Executions.Approvals(r.Context())
	if err != nil {
		return err
	}
	page := homePage{layout: r.layout("Home")}
	page.Approvals = slices.DeleteFunc(approvals, func(a execution.Approval) bool { return !r.caller.CanSee(a.Workflow) })

	page.Troubled, err = s.latestExecutions(r, execution.Interrupted, execution.Error)
	if err != nil {
		return err
	}
	underWay, err := s.latestExecutions(r, execution.Running, execution.Queued, execution.Waiting)
	if err != nil {
		return err
	}
	page.UnderWay = slices.DeleteFunc(underWay, page.hasApprovalFor)
	page.Done, err = s.latestExecutions(r, execution.Success)
	if err != nil {
		return err
	}
	page.Spending, err = s.chartSpending(r)
	if err != nil {
		return err
	}
	return r.render(http.StatusOK, "home.html", page)
}

func (p homePage) hasApprovalFor(e execution.Execution) bool {
	return slices.ContainsFunc(p.Approvals, func(a execution.Approval) bool { return a.Execution == e.ID })
}

// latestExecutions returns the newest few of each status. Of those that have ended, only recent ones count.
func (s *Site) latestExecutions(r *request, statuses ...execution.Status) ([]execution.Execution, error) {
	var all []execution.Execution
	for _, status := range statuses {
		filter := execution.Filter{Namespace: r.caller.Namespace(), Status: status, Limit: shortListLength}
		if status.Ended() {
			filter.After = firstIDAt(time.Now().Add(-recentPeriod))
		}
		list, err := s.Executions.List(r.Context(), filter)
		if err != nil {
			return nil, err
		}
		all = append(all, list...)
	}
	return all, nil
}
