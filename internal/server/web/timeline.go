package web

import (
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
)

// timelineRow is one step in an execution's timeline.
type timelineRow struct {
	Node string
	// Status is given to [badgeFor].
	Status string
	// Finished is false for the step that is under way. That has no page yet, so its link leads to the transcript.
	Finished bool
	Link     string
	// Run counts the steps of the same node, from 1.
	Run      int
	From, To time.Time
	// X and Width place the row's bar, in percent.
	X, Width float64
}

func (e *executionView) stepLink(step *engine.Step) string { return e.Link() + "/steps/" + step.Key }

// lastStep returns the step that finished last, or nil.
func (e *executionView) lastStep() *engine.Step {
	if len(e.steps) == 0 {
		return nil
	}
	return e.steps[len(e.steps)-1]
}

func (e *executionView) timeline() []timelineRow {
	var rows []timelineRow
	for _, step := range e.steps {
		if isHelper(e.findNode(step.Node)) && step.Error == "" {
			continue
		}
		rows = append(rows, timelineRow{
			Node:     step.Node,
			Status:   e.outcomeOf(step),
			Finished: true,
			Link:     e.stepLink(step),
			Run:      step.Run + 1,
			From:     step.Started,
			To:       step.Finished,
		})
	}
	if e.hasUnfinishedStep() {
		// The journal has a step only once it has finished. This one is taken to have begun when the last one ended.
		began := e.Created
		if last := e.lastStep(); last != nil {
			began = last.Finished
		}
		rows = append(rows, timelineRow{Node: e.Step, Status: string(e.Status), Link: "#transcript", From: began, To: time.Now()})
	}
	placeTimelineBars(rows)
	return rows
}

// hasUnfinishedStep reports whether e.Step names a step that is under way, or was cancelled while it waited, and
// not the one that finished last.
func (e *executionView) hasUnfinishedStep() bool {
	if e.Step == "" || e.Status == execution.Success || e.Status == execution.Error || e.Status == execution.Queued {
		return false
	}
	last := e.lastStep()
	return last == nil || last.Node != e.Step || e.InDoubt
}

// placeTimelineBars begins each bar where the one before it ends. If the bars stood at their real times,
// a night spent waiting would squeeze the work down to nothing.
func placeTimelineBars(rows []timelineRow) {
	const minWidth = 1
	var totalSeconds float64
	for _, row := range rows {
		totalSeconds += row.workingSeconds()
	}
	percentPerSecond := (100 - minWidth) / max(totalSeconds, 0.001)
	var x float64
	for i, row := range rows {
		width := row.workingSeconds() * percentPerSecond
		rows[i].X = x
		rows[i].Width = minWidth + width
		x += width
	}
}

func (row timelineRow) workingSeconds() float64 {
	if !row.Finished && row.Status != string(execution.Running) {
		return 0
	}
	return max(0, row.To.Sub(row.From).Seconds())
}

// annotations returns what the execution's graph says of each node, by the node's name. It is the node's
// latest step that counts.
func (e *executionView) annotations(timeline []timelineRow) map[string]annotation {
	annotations := map[string]annotation{}
	for _, row := range timeline {
		name := row.Node
		a := annotation{Status: row.Status, Link: row.Link, receivedFrom: map[string]bool{}}
		if row.Run > 1 {
			a.Note = formatCount(row.Run, "run")
		}
		if !row.Finished {
			// A step in a sub-workflow is called "Caller > Node", and the graph has only the caller.
			name, _, _ = strings.Cut(name, " > ")
			if last := e.lastStep(); last != nil {
				e.noteSender(a, last)
			}
		}
		annotations[name] = a
	}
	for _, step := range e.steps {
		a, isShown := annotations[step.Node]
		if !isShown {
			continue
		}
		for _, source := range step.Sources {
			e.noteSender(a, source.Step)
		}
	}
	return annotations
}

// noteSender notes that a node has received the items of a step. The graph has no helpers, so it looks past those.
func (e *executionView) noteSender(receiver annotation, sender *engine.Step) {
	receiver.receivedFrom[sender.Node] = true
	if !isHelper(e.findNode(sender.Node)) {
		return
	}
	for _, source := range sender.Sources {
		e.noteSender(receiver, source.Step)
	}
}
