package web

import (
	"cmp"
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
	Cost      cost
	Graph     *graph
	Timeline  []timelineRow
	// EarlierSteps is how many steps the timeline leaves out.
	EarlierSteps int

	// HasChange means that a verify node has judged a change, which the review can show.
	HasChange bool
	// NightLink leads to the night that the execution is, or is a task of. It may be empty.
	NightLink string
	CanResume bool
	// WhyNotResume is set in place of CanResume, if that would be of no use.
	WhyNotResume string
	CanRunAgain  bool
	// Decided means that the question which the execution waits for has its answer, and that it is about to go on.
	Decided bool
	// GivesUpAtWake means that the execution goes on as soon as it can, and fails at its wake time.
	GivesUpAtWake bool
}

func (s *Site) showExecution(r *request) error {
	e, err := s.loadExecution(r)
	if err != nil {
		return err
	}
	spent, err := s.totalSpent(r.Context(), budget.Scope{Execution: e.ID})
	if err != nil {
		return err
	}
	timeline := e.timeline()
	earlierSteps := max(0, len(timeline)-maxTimelineRows)
	page := executionPage{
		layout:        r.layout(e.Of.Name + " " + execution.ShortID(e.ID)),
		Execution:     e,
		Cost:          cost{Total: spent, Running: !e.Status.Ended()},
		Graph:         drawGraph(e.workflow, e.annotations(timeline)),
		Timeline:      timeline[earlierSteps:],
		EarlierSteps:  earlierSteps,
		HasChange:     len(e.latestItems("verify", "change")) > 0,
		Decided:       e.WaitingFor == node.WaitForApproval && len(e.OpenQuestions()) == 0,
		CanRunAgain:   e.Status.Ended() && !e.Origin.Local() && s.hasWorkflow(e.Workflow),
		GivesUpAtWake: e.WaitingFor == node.WaitForAccount,
	}
	if hasStoppedShort(e.Execution) {
		page.WhyNotResume = s.whyResumingIsNoUse(r.Context(), e)
		page.CanResume = page.WhyNotResume == ""
	}
	isNight, err := s.nights().IsNight(r.Context(), e.Execution)
	if err != nil {
		return err
	}
	if page.May.Monitor && (isNight || e.Night != "") {
		page.NightLink = nightLink(cmp.Or(e.Night, e.ID))
	}
	page.Preload = e.Link() + "/events?after=0"
	return r.render(http.StatusOK, "execution.html", page)
}

func (s *Site) hasWorkflow(id string) bool {
	_, err := s.Registry.Get(id)
	return err == nil
}

// controlExecution takes the buttons Cancel, Resume, Run again and Dismiss.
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
	case "dismiss":
		return s.dismiss(r, e)
	default:
		return requestError{http.StatusNotFound, "there is no such action"}
	}
	if err != nil {
		return err
	}
	return r.redirect(executionLink(e.ID))
}

func (s *Site) dismiss(r *request, e execution.Execution) error {
	dismiss := s.Executions.Dismiss
	if r.field("tasks") != "" {
		dismiss = s.Executions.DismissNight
	}
	if err := dismiss(r.Context(), e.ID); err != nil {
		return err
	}
	return r.redirect(homePath)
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
