package web

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

const (
	pageSize    = 50
	homeRows    = 8
	chartDays   = 14
	chartHeight = 100
	// failuresFor is how long a failure stays on the home page.
	failuresFor = 3 * 24 * time.Hour
)

// idAt returns the least id of an execution that begins at t. Ids start with their time.
func idAt(t time.Time) string {
	ms := max(0, t.UnixMilli())
	return fmt.Sprintf("%08x-%04x-0000-0000-000000000000", ms>>16, ms&0xffff)
}

func (v *visit) home() error {
	approvals, err := v.Executions.Approvals(v.ctx)
	list := func(after string, statuses ...execution.Status) (all []execution.Execution) {
		for i := 0; i < len(statuses) && err == nil; i++ {
			var some []execution.Execution
			some, err = v.Executions.List(v.ctx, execution.Filter{Namespace: v.caller.Namespace(), Status: statuses[i], After: after, Limit: homeRows})
			all = append(all, some...)
		}
		return all
	}
	approvals = slices.DeleteFunc(approvals, func(a execution.Approval) bool { return !v.caller.CanSee(a.Workflow) })
	recently := idAt(time.Now().Add(-failuresFor))
	d := data{
		"Approvals": approvals, "Troubled": append(list("", execution.Interrupted), list(recently, execution.Error)...), "Done": list(recently, execution.Success),
		"Busy": slices.DeleteFunc(list("", execution.Running, execution.Queued, execution.Waiting), func(e execution.Execution) bool {
			return slices.ContainsFunc(approvals, func(a execution.Approval) bool { return a.Execution == e.ID })
		}),
	}
	if err == nil {
		d["Spend"], err = v.spend()
	}
	if err != nil {
		return err
	}
	return v.show("home", "Home", d)
}

type day struct {
	budget.Total
	Date      time.Time
	X, Y, Bar float64
}

// spending is the chart of the last days, today last.
type spending struct {
	Days       []day
	Today, All budget.Total
	Limit      budget.Limit
	// Top is the amount at the top of the chart, and Line the height of the budget in it.
	Top, Line float64
}

func (v *visit) spend() (s spending, _ error) {
	first := time.Now().In(v.Budget.Zone).AddDate(0, 0, 1-chartDays)
	lines, err := v.Budget.Report(v.ctx, chartDays, "")
	if v.caller.Namespace() == "" { // the budget is for all, and an author sees only a share
		s.Limit = v.Budget.Daily
	}
	s.Top = s.Limit.USD
	for i := range chartDays {
		d := day{Date: first.AddDate(0, 0, i), X: float64(i * 20)}
		for _, l := range lines {
			if l.Day == v.Budget.Day(d.Date) && v.caller.CanSee(l.Workflow) {
				d.Add(l.Total)
			}
		}
		s.All.Add(d.Total)
		s.Days, s.Today, s.Top = append(s.Days, d), d.Total, max(s.Top, d.USD)
	}
	scale := chartHeight / max(s.Top, budget.MinUSD)
	for i, d := range s.Days {
		s.Days[i].Bar = max(1, d.USD*scale)
		s.Days[i].Y = chartHeight - s.Days[i].Bar
	}
	s.Line = chartHeight - s.Limit.USD*scale
	return s, err
}

func (v *visit) executions() error {
	query := v.r.URL.Query()
	filter := execution.Filter{Namespace: v.caller.Namespace(), Workflow: query.Get("workflow"), Status: execution.Status(query.Get("status")), Limit: pageSize + 1}
	for _, bound := range []struct {
		name string
		days int
		id   *string
	}{{"from", 0, &filter.After}, {"to", 1, &filter.Before}} {
		if text := query.Get(bound.name); text != "" {
			date, err := time.ParseInLocation(time.DateOnly, text, v.Budget.Zone)
			if err != nil {
				return refusal{http.StatusBadRequest, fmt.Sprintf("%s: expected a date such as 2026-01-31, got %q", bound.name, text)}
			}
			*bound.id = idAt(date.AddDate(0, 0, bound.days))
		}
	}
	if before := query.Get("before"); before != "" && (filter.Before == "" || before < filter.Before) {
		filter.Before = before
	}
	list, err := v.Executions.List(v.ctx, filter)
	if err != nil {
		return err
	}
	d := data{"List": list[:min(len(list), pageSize)], "Query": v.r.URL.Query(), "Statuses": execution.Statuses(), "Workflows": v.served()}
	if query.Has("before") {
		query.Del("before")
		d["Newest"] = "/ui/executions?" + query.Encode()
	}
	if len(list) > pageSize {
		query.Set("before", list[pageSize-1].ID)
		d["Older"] = "/ui/executions?" + query.Encode()
	}
	return v.show("executions", "Executions", d)
}
