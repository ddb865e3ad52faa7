package web

import (
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

const executionsPerPage = 50

type executionsPage struct {
	layout
	Executions []executionRow
	// Query is what the visitor has filtered by. Statuses and Workflows are what they can choose from.
	Query     url.Values
	Statuses  []execution.Status
	Workflows []workflowSummary
	// NewestLink and OlderLink lead to other pages of the list. Each is empty if there is no such page.
	NewestLink, OlderLink string
}

func (s *Site) showExecutions(r *request) error {
	filter, err := s.readFilter(r)
	if err != nil {
		return err
	}
	filter.Limit = executionsPerPage + 1 // The extra one shows whether there is an older page.
	list, err := s.Executions.List(r.Context(), filter)
	if err != nil {
		return err
	}
	page := executionsPage{
		layout:     r.layout("Executions"),
		Executions: s.listRows(list[:min(len(list), executionsPerPage)]),
		Query:      r.URL.Query(),
		Statuses:   execution.Statuses(),
		Workflows:  s.visibleWorkflows(r),
	}
	query := r.URL.Query()
	if query.Has("before") {
		query.Del("before")
		page.NewestLink = "/ui/executions?" + query.Encode()
	}
	if len(list) > executionsPerPage {
		query.Set("before", list[executionsPerPage-1].ID)
		page.OlderLink = "/ui/executions?" + query.Encode()
	}
	return r.render(http.StatusOK, "executions.html", page)
}

// readFilter reads the query. Its dates are days in the reader's time zone, and both are included.
func (s *Site) readFilter(r *request) (execution.Filter, error) {
	query := r.URL.Query()
	filter := execution.Filter{
		Namespace: r.caller.Namespace(),
		Workflow:  query.Get("workflow"),
		Status:    execution.Status(query.Get("status")),
		Before:    query.Get("before"),
	}
	if query.Get("from") != "" {
		firstDay, err := s.readDate(query, "from")
		if err != nil {
			return filter, err
		}
		filter.After = firstIDAt(firstDay)
	}
	if query.Get("to") != "" {
		lastDay, err := s.readDate(query, "to")
		if err != nil {
			return filter, err
		}
		if end := firstIDAt(lastDay.AddDate(0, 0, 1)); filter.Before == "" || end < filter.Before {
			filter.Before = end
		}
	}
	return filter, nil
}

func (s *Site) readDate(query url.Values, name string) (time.Time, error) {
	text := query.Get(name)
	// static/times.js fills in the reader's zone. Without one that is known here, the budget's stands in.
	zone, err := time.LoadLocation(query.Get("zone"))
	if err != nil || query.Get("zone") == "" {
		zone = s.Budget.Zone
	}
	date, err := time.ParseInLocation(time.DateOnly, text, zone)
	if err != nil {
		return date, requestError{http.StatusBadRequest, fmt.Sprintf("%s: expected a date such as 2026-01-31, got %q", name, text)}
	}
	return date, nil
}

// firstIDAt returns the lowest id that an execution can have if it begins at t. An id is a version 7 UUID,
// whose first 48 bits are the time in milliseconds.
func firstIDAt(t time.Time) string {
	ms := max(0, t.UnixMilli())
	return fmt.Sprintf("%08x-%04x-0000-0000-000000000000", ms>>16, ms&0xffff)
}
