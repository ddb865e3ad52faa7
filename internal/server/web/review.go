package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

// reviewPage shows a change with its evidence, and takes the decision on it.
type reviewPage struct {
	layout
	Execution *executionView
	// Question is the one that the page's buttons decide. It is nil if none is open.
	Question *question
	// Details is the question's text, without the patch in it if that is shown as the diff.
	Details     string
	DetailsOpen bool
	// RawDetails is all of that text. It is set if the diff comes from there and not from a verify node.
	RawDetails string

	Candidates []*candidate
	// Shown is the candidate whose change and checks are on the page. It is nil if there is no candidate.
	Shown *candidate
	// ShownIsNotChosen means that a decision would be about another candidate than the one on the page.
	ShownIsNotChosen bool
	Diff             *diff

	// Cost is that of the whole execution.
	Cost cost
	// Comment fills in the form for the decision. It is the last one, if the agent has failed to act on that.
	Comment string
	// Branch and FollowUp are nil unless there is one, or one can be started.
	Branch   *publishedBranch
	FollowUp *followUpForm
}

// Chosen returns the candidate that the workflow goes on with, or nil.
func (p *reviewPage) Chosen() *candidate {
	if i := slices.IndexFunc(p.Candidates, func(c *candidate) bool { return c.Chosen }); i >= 0 {
		return p.Candidates[i]
	}
	return nil
}

// TakesComments reports whether the page has a form that sends comments to the agent whose change is shown.
func (p *reviewPage) TakesComments() bool {
	canSendBack := p.Question != nil && p.Question.CanSendBack && p.May.Operate
	return (canSendBack || p.FollowUp != nil) && !p.ShownIsNotChosen
}

func (s *Site) showReview(r *request) error {
	e, err := s.loadExecution(r)
	if err != nil {
		return err
	}
	page := &reviewPage{layout: r.layout("Review " + cmp.Or(e.Title, e.Of.Name)), Execution: e, DetailsOpen: true}
	page.Question = e.openQuestion(r.FormValue("approval"))
	if page.Question != nil {
		page.Details = page.Question.Details
	}
	page.Candidates = e.candidates(page.Details)
	if len(page.Candidates) > 0 {
		page.showCandidate(r.FormValue("candidate"))
		page.Diff = s.candidateDiff(r.Context(), e.ID, page.Shown)
	} else {
		page.showPatchInDetails()
	}
	spent, err := s.totalSpent(r.Context(), budget.Scope{Execution: e.ID})
	if err != nil {
		return err
	}
	page.Cost = cost{Total: spent, Running: !e.Status.Ended()}
	page.Branch = s.findBranch(r, e)
	page.FollowUp = s.offerFollowUp(r, e, page.Shown)
	if shown := page.Shown; shown != nil && shown.Revision != nil && shown.Revision.AgentError != "" {
		page.Comment = e.lastComment()
	}
	return r.render(http.StatusOK, "review.html", page)
}

// lastComment returns that of the last decision, or "".
func (e *executionView) lastComment() string {
	for _, approval := range slices.Backward(e.approvals) {
		if approval.Decision != nil {
			return approval.Decision.Comment
		}
	}
	return ""
}

// openQuestion returns the open question with an id, or the oldest one if the id is empty. It may return nil.
func (e *executionView) openQuestion(id string) *question {
	for _, q := range e.OpenQuestions() {
		if id == "" || q.ID == id {
			return &q
		}
	}
	return nil
}

// showCandidate picks the candidate of a workspace. The default is the chosen one, or else the first.
func (p *reviewPage) showCandidate(workspace string) {
	chosen := slices.IndexFunc(p.Candidates, func(c *candidate) bool { return c.Chosen })
	shown := chosen
	if workspace != "" {
		shown = slices.IndexFunc(p.Candidates, func(c *candidate) bool { return c.Workspace == workspace })
	}
	p.Shown = p.Candidates[max(0, shown)]
	p.Shown.Shown = true
	p.ShownIsNotChosen = chosen >= 0 && !p.Shown.Chosen

	// Details that only repeat the change are folded away. Others stay in view, since a question may be
	// about something else than the latest change.
	for _, c := range p.Candidates {
		if c.Chosen && c.isSubjectOf(p.Details) {
			p.Details = strings.TrimSpace(strings.TrimSuffix(p.Details, c.diff))
			p.DetailsOpen = false
			return
		}
	}
}

// showPatchInDetails shows a patch in the question's details as a diff. No verify node vouches for it, and
// text can hide in the header lines that a diff leaves out. So the page also offers the details as they are.
func (p *reviewPage) showPatchInDetails() {
	introduction, patch, found := strings.Cut("\n"+p.Details, "\n"+fileHeader)
	if !found {
		return
	}
	p.RawDetails = p.Details
	p.Details = strings.TrimSpace(introduction)
	p.Diff = parseDiff(fileHeader + patch)
}

// decide settles the very question that the page showed, and not whichever one is open by now.
func (s *Site) decide(r *request) error {
	e, err := s.loadExecution(r)
	if err != nil {
		return err
	}
	id := r.field("approval")
	questions := e.Questions()
	i := slices.IndexFunc(questions, func(q question) bool { return q.ID == id })
	if i < 0 {
		return fmt.Errorf("approval %q: %w", id, store.ErrNotFound)
	}
	decision, err := readDecision(r, questions[i])
	if err != nil {
		return err
	}
	if _, err := s.Executions.Decide(r.Context(), id, decision); err != nil {
		return err
	}
	return r.redirect(e.Link())
}

// readDecision reads the review's form. A workflow that can try again takes a rejection with a comment to
// mean "send back", and one without to mean "reject for good".
func readDecision(r *request, q question) (node.Decision, error) {
	comment, err := readComment(r)
	if err != nil {
		return node.Decision{}, err
	}
	decision := node.Decision{By: r.caller.Name, Comment: comment}
	switch r.field("choice") {
	case "approve":
		decision.Approved = true
	case "reject":
		if q.CanSendBack {
			decision.Comment = ""
		}
	case "send-back":
		if decision.Comment == "" {
			return decision, unprocessable("say in the comment what the agent is to do")
		}
	default:
		return decision, unprocessable("the choice is approve, reject or send-back")
	}
	return decision, nil
}
