package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

const (
	// maxTimelineRows is how many steps the timeline shows. They are the latest.
	maxTimelineRows = 300
	// longPollTimeout is how long a request for events waits for one.
	longPollTimeout = 3 * time.Second
)

type executionPage struct {
	layout
	Execution *executionView
	Spent     budget.Total
	Graph     *graph
	Timeline  []timelineRow
	// EarlierSteps is how many steps the timeline leaves out.
	EarlierSteps int

	// HasChange means that a verify node has judged a change, which the review can show.
	HasChange   bool
	CanResume   bool
	CanRunAgain bool
	// GivesUpAtWake means that the execution goes on as soon as it can, and fails at its wake time.
	GivesUpAtWake bool
}

func (s *Site) showExecution(r *request) error {
	e, err := s.loadExecution(r)
	if err != nil {
		return err
	}
	spent, err := s.totalSpent(r.Context(), e.ID)
	if err != nil {
		return err
	}
	timeline := e.timeline()
	earlierSteps := max(0, len(timeline)-maxTimelineRows)
	page := executionPage{
		layout:        r.layout(e.Workflow + " " + execution.ShortID(e.ID)),
		Execution:     e,
		Spent:         spent,
		Graph:         drawGraph(e.workflow, e.annotations(timeline)),
		Timeline:      timeline[earlierSteps:],
		EarlierSteps:  earlierSteps,
		HasChange:     len(e.latestItems("verify", "change")) > 0,
		CanResume:     e.Status == execution.Interrupted || e.Status == execution.Error || e.Status == execution.Cancelled,
		CanRunAgain:   e.Status.Ended() && !e.Origin.Local() && s.hasWorkflow(e.Workflow),
		GivesUpAtWake: e.WaitingFor == node.WaitForAccount,
	}
	page.Preload = e.Link() + "/events?after=0"
	return r.render(http.StatusOK, "execution.html", page)
}

func (s *Site) hasWorkflow(id string) bool {
	_, err := s.Registry.Get(id)
	return err == nil
}

func (s *Site) totalSpent(ctx context.Context, executionID string) (budget.Total, error) {
	var total budget.Total
	lines, err := s.Budget.Lines(ctx, budget.Scope{Execution: executionID})
	for _, line := range lines {
		total.Add(line.Total)
	}
	return total, err
}

// controlExecution takes the buttons Cancel, Resume and Run again.
func (s *Site) controlExecution(r *request) error {
	e, err := s.findExecution(r)
	if err != nil {
		return err
	}
	switch r.PathValue("action") {
	case "cancel":
		_, err = s.Executions.Cancel(r.Context(), e.ID)
	case "resume":
		_, err = s.Executions.Requeue(r.Context(), e.ID)
	case "again":
		return s.runAgain(r, e)
	default:
		return requestError{http.StatusNotFound, "there is no such action"}
	}
	if err != nil {
		return err
	}
	return r.redirect(executionLink(e.ID))
}

func (s *Site) runAgain(r *request, earlier execution.Execution) error {
	ticket, err := s.Registry.StartAgain(r.Context(), earlier)
	if err != nil {
		return err
	}
	return r.redirect(executionLink(ticket.ID))
}

// sendEvents gives static/transcript.js the events after a number, and waits a little if there are none yet.
//
// It is a long poll and not a stream, because a browser has only six connections to a server for all its tabs.
// The script keeps the number, so it loses nothing when a request fails.
func (s *Site) sendEvents(r *request) error {
	// The status is read before the events, so that none that came before it is missed.
	e, err := s.findExecution(r)
	if err != nil {
		return err
	}
	after, _ := strconv.ParseInt(r.FormValue("after"), 10, 64) // Anything but a number means from the start.
	pages, err := s.awaitEventPages(r.Context(), e.ID, after)
	if err != nil {
		return err
	}
	// The stored JSON of the events is passed on as it is. To decode it would slow a long transcript down.
	encoded := make([]string, len(pages))
	for i, page := range pages {
		encoded[i] = fmt.Sprintf(`{"last":%d,"events":%s}`, page.Last, page.JSON)
	}
	r.response.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(r.response, `{"status":%q,"pages":[%s]}`, e.Status, strings.Join(encoded, ","))
	return nil
}

// errEventArrived stops the following of a log at its first event.
var errEventArrived = errors.New("an event has arrived")

// awaitEventPages returns the next pages of a log. It returns none if no event comes in time.
func (s *Site) awaitEventPages(ctx context.Context, id string, after int64) ([]execution.EventPage, error) {
	pages, err := s.Executions.LogPages(ctx, id, after)
	if err != nil || len(pages) > 0 {
		return pages, err
	}
	waiting, cancel := context.WithTimeout(ctx, longPollTimeout)
	defer cancel()
	err = s.Executions.Log(waiting, id, after, true, func(execution.Event) error { return errEventArrived })
	if errors.Is(err, errEventArrived) {
		return s.Executions.LogPages(ctx, id, after)
	}
	return nil, nil // The script asks again, so it makes no difference why the wait has ended.
}
