package web

import (
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/night"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// nightView is the report of a night, in the order of what needs a person.
type nightView struct {
	night.Report
	Link     string
	Cost     cost
	Sections []taskSection
	// More counts the tasks that are left out of the sections.
	More int
	// Together is nil unless the night has tried its changes together.
	Together *togetherView
	// HasFollowUps means that some task has the cost of a follow-up, which is not part of the night's.
	HasFollowUps bool
	// MayOperate decides whether there are buttons.
	MayOperate bool
}

type taskSection struct {
	// ID is the section's anchor. Status gives its tone and sign, through [badgeFor].
	ID, Title, Status string
	Tasks             []taskView
	Count             int

	states []night.State
}

// taskSections returns the empty sections, with those first on which a person's word matters most.
func taskSections() []taskSection {
	return []taskSection{
		{ID: "blocked", Title: "Needs an answer", Status: "blocked", states: []night.State{night.Blocked}},
		{ID: "failed", Title: "Failed", Status: "failed", states: []night.State{night.Failed}},
		{ID: "stopped", Title: "Stopped", Status: "stopped", states: []night.State{night.Stopped}},
		{ID: "ready", Title: "Ready to merge", Status: "passed", states: []night.State{night.Passed}},
		{ID: "running", Title: "Running", Status: "running", states: []night.State{night.Running}},
		{ID: "not-started", Title: "Not started", Status: "queued", states: []night.State{night.NotStarted, night.Pending}},
		{ID: "merged", Title: "Merged already", Status: "merged", states: []night.State{night.Merged}},
	}
}

type taskView struct {
	Number int
	Title  string
	// Status is given to [badgeFor].
	Status string
	// Link leads to the review, or to the execution if that has no verdict. It is empty if there is neither.
	Link string
	// Proof is in words, and is set only for a change that has passed. Unproved means that nothing shows that it works.
	Proof    string
	Unproved bool
	// HasSize means that there is a change, whose lines are counted.
	HasSize              bool
	Additions, Deletions int
	Cost                 cost
	// Remarks are the agent's question, the reason for the verdict, or what to know before merging.
	Remarks []string
	// Wake is when a task that waits goes on, or zero.
	Wake           time.Time
	PullRequestURL string
	// AnswerLink takes the answer to the agent's question. It is empty if there is none to give.
	AnswerLink string
	// OpensPullRequest means that the task was to open one, and that the answer may ask for that again.
	OpensPullRequest bool
}

// togetherView says which changes pass together.
type togetherView struct {
	night.Combined
	// Link leads to the review of the combined change. It is empty if there is none.
	Link string
}

type nightPage struct {
	layout
	Night *nightView
}

func nightLink(id string) string { return "/ui/nights/" + id }

func (s *Site) nights() night.Reader { return night.Reader{Executions: s.Executions, Budget: s.Budget} }

func (s *Site) showNight(r *request) error {
	e, err := s.findExecution(r)
	if err != nil {
		return err
	}
	report, err := s.nights().Report(r.Context(), e.ID)
	if errors.Is(err, night.ErrNoNight) {
		return requestError{http.StatusNotFound, err.Error()}
	}
	if err != nil {
		return err
	}
	view, err := s.describeNight(r, report, len(report.Tasks))
	if err != nil {
		return err
	}
	return r.render(http.StatusOK, "night.html", nightPage{layout: r.layout("Night " + execution.ShortID(report.Night.ID)), Night: view})
}

func (s *Site) describeNight(r *request, report night.Report, maxTasks int) (*nightView, error) {
	ctx := r.Context()
	view := &nightView{Report: report, Link: nightLink(report.Night.ID), MayOperate: r.permissions().Operate}
	spent, err := s.totalSpent(ctx, budget.Scope{Night: report.Night.ID})
	if err != nil {
		return nil, err
	}
	view.Cost = cost{Total: spent, Running: !report.Night.Status.Ended()}
	if combined := report.Combined; combined != nil {
		view.Together = &togetherView{Combined: *combined}
		if combined.Execution != "" {
			view.Together.Link = executionLink(combined.Execution) + "/review"
		}
	}

	room := maxTasks
	for _, section := range taskSections() {
		tasks := slices.DeleteFunc(slices.Clone(report.Tasks), func(t night.Task) bool { return !slices.Contains(section.states, t.State) })
		section.Count = len(tasks)
		for _, task := range tasks[:min(room, len(tasks))] {
			described, err := s.describeTask(ctx, task, view)
			if err != nil {
				return nil, err
			}
			section.Tasks = append(section.Tasks, described)
		}
		room -= len(section.Tasks)
		view.More += section.Count - len(section.Tasks)
		if section.Count > 0 {
			view.Sections = append(view.Sections, section)
		}
	}
	return view, nil
}

// Headline says how many tasks have passed.
func (n *nightView) Headline() string {
	return formatNumber(n.Count(night.Passed, night.Merged)) + " of " + formatCount(len(n.Tasks), "task") + " passed"
}

// RepositoryName returns the last part of the repository's path or URL.
func (n *nightView) RepositoryName() string {
	return strings.TrimSuffix(path.Base(n.Repository), ".git")
}

// FailedAfterwards reports whether the night has finished its tasks, and a later step of its workflow has not succeeded.
func (n *nightView) FailedAfterwards() bool {
	onlyReportsItsTasks := n.Night.Workflow == shipped.Night && n.Night.Step == shipped.GiveUpNode
	return n.Finished && hasStoppedShort(n.Night) && !onlyReportsItsTasks
}

// CouldCombine reports whether there are several changes, which the night has not tried together and is not going to.
func (n *nightView) CouldCombine() bool {
	return n.Together == nil && n.Finished && n.Count(night.Passed) > 1
}

func (s *Site) describeTask(ctx context.Context, task night.Task, of *nightView) (taskView, error) {
	view := taskView{Number: task.Number, Title: task.Title, Status: taskStatus(task), Remarks: []string{task.Reason}}
	e, err := s.Executions.Get(ctx, task.Execution)
	if errors.Is(err, store.ErrNotFound) {
		return view, nil
	}
	if err != nil {
		return view, err
	}
	if e.Night == "" {
		of.HasFollowUps = true
	}
	if e.Night == of.Night.ID && task.State == night.Running {
		of.Cost.Running = true
	}
	view.Cost, err = s.costOfTask(ctx, task)
	if err != nil {
		return view, err
	}
	change := rawFields(task.Change)
	view.HasSize = len(change.List("files")) > 0
	view.Additions = change.Int("additions")
	view.Deletions = change.Int("deletions")
	view.Link = executionLink(e.ID)
	if change.Object != nil && task.State != night.Running && task.State != night.Stopped {
		view.Link += "/review"
	}

	switch {
	case task.State == night.Passed || task.State == night.Merged:
		view.describePass(task, e, of.Combined)
	case task.State == night.Blocked && task.Question != nil:
		view.Remarks = []string{*task.Question}
		if of.MayOperate && s.followUps().Check(ctx, e) == nil {
			view.AnswerLink = executionLink(e.ID) + "/follow-up"
			view.OpensPullRequest = s.asksForPullRequest(ctx, e)
		}
	case e.WaitingFor == node.WaitForUsageLimit:
		// The report's own reason has the time in the server's zone.
		view.Remarks = []string{e.Detail}
		view.Wake = e.Wake
	}
	return view, nil
}

func (s *Site) asksForPullRequest(ctx context.Context, e execution.Execution) bool {
	history, err := s.Executions.History(ctx, e.ID)
	return err == nil && len(history.Input) > 0 && history.Input[0].JSON.Get("pull_request") == true
}

func taskStatus(task night.Task) string {
	switch task.State {
	case night.Failed:
		return task.Verdict
	case night.Pending:
		return string(execution.Queued)
	}
	return string(task.State)
}

// costOfTask takes the amount from the report, which has that of the follow-ups too.
func (s *Site) costOfTask(ctx context.Context, task night.Task) (cost, error) {
	spent, err := s.totalSpent(ctx, budget.Scope{Execution: task.Execution})
	if task.TotalCostUSD == nil {
		spent.Unpriced = max(1, spent.Unpriced)
	} else {
		spent.USD = *task.TotalCostUSD
	}
	return cost{Total: spent, Running: task.State == night.Running}, err
}

// describePass adds the proof, and what a person should know before merging.
func (v *taskView) describePass(task night.Task, e execution.Execution, combined *night.Combined) {
	v.Proof = task.ProofText()
	v.Unproved = proof.Level(task.Proof) == proof.None
	v.PullRequestURL = e.PullRequest
	if task.PullRequest != nil {
		v.PullRequestURL = task.PullRequest.URL
	}

	v.Remarks = nil
	if strings.Contains(task.Reason, proof.CutOff) {
		v.Remarks = append(v.Remarks, "the agent "+proof.CutOff)
	}
	opinion := rawFields(task.Opinion)
	for _, objection := range opinion.Strings("objections") {
		v.Remarks = append(v.Remarks, "the reviewer objects: "+objection)
	}
	if opinion.Has("error_kind") {
		v.Remarks = append(v.Remarks, "the reviewer failed")
	}
	if len(task.Unopened) > 0 {
		v.Remarks = append(v.Remarks, "the check never opened "+proof.Abridge(task.Unopened))
	}
	if combined == nil {
		return
	}
	for _, left := range combined.LeftOut {
		if left.Number == task.Number {
			v.Remarks = append(v.Remarks, "left out of the combined branch: "+left.Reason)
		}
	}
}

// rawFields reads a field of a result that is kept as JSON. One that is null has no fields.
func rawFields(text []byte) node.Args {
	fields, _ := value.AsObject(string(text))
	return node.Args{Object: fields}
}
