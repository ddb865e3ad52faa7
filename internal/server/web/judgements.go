package web

import (
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/node"
)

// judgement is one verdict of a verify node on one workspace.
type judgement struct {
	// step is the index of its step among the execution's.
	step int
	item node.Args
}

func (j judgement) workspace() string { return j.item.String("workspace") }
func (j judgement) tree() string      { return j.item.Nested("change").String("tree") }

// task is the same for the copies that a workspace node has made for one item.
func (j judgement) task() string {
	task, _, _ := strings.Cut(j.workspace(), "-")
	return task
}

// judgements returns them all, oldest first.
func (e *executionView) judgements() []judgement {
	var all []judgement
	for i, step := range e.steps {
		if e.typeOfStep(step) != "verify" {
			continue
		}
		for _, item := range step.Items() {
			if fields := (node.Args{Object: item.JSON}); fields.Has("change") {
				all = append(all, judgement{step: i, item: fields})
			}
		}
	}
	return all
}

// history is all the verdicts on one workspace, oldest first. It is never empty.
type history []judgement

func (h history) last() judgement { return h[len(h)-1] }

// histories returns those of the workspaces that were judged last, and of their rivals. They are in the
// order of the ranking, which is also how `nightherd diff --candidate` numbers them.
func (e *executionView) histories() []history {
	all := e.judgements()
	var tasks, order []string
	for _, j := range all {
		if j.step == all[len(all)-1].step {
			tasks = append(tasks, j.task())
		}
	}
	for _, winner := range e.latestItems("bestOf", "candidates") {
		for _, ranked := range winner.Objects("candidates") {
			order = append(order, ranked.String("workspace"))
		}
	}
	byWorkspace := map[string]history{}
	for _, j := range all {
		if slices.Contains(tasks, j.task()) {
			byWorkspace[j.workspace()] = append(byWorkspace[j.workspace()], j)
			order = append(order, j.workspace())
		}
	}
	var histories []history
	for _, workspace := range order {
		if h := byWorkspace[workspace]; h != nil {
			histories = append(histories, h)
			delete(byWorkspace, workspace)
		}
	}
	return histories
}

// attempts counts the agent's turns. The verify node's own count starts again each time that a change is sent back.
func (h history) attempts() int {
	count := 1
	for i := 1; i < len(h); i++ {
		before, j := h[i-1], h[i]
		hasSameTurn := j.item.Int("attempts") == before.item.Int("attempts") && j.tree() == before.tree()
		// The same item comes again if it has only gained a reviewer's opinion, or was held while its rivals went on.
		if !hasSameTurn || j.item.String("transcript_file") != before.item.String("transcript_file") {
			count++
		}
	}
	return count
}

// cost returns the last total that is known. One turn without a price makes the node's own total unknown for good.
func (h history) cost() cost {
	var c cost
	for _, j := range slices.Backward(h) {
		if j.item.Has("total_cost_usd") {
			c.USD = j.item.Float("total_cost_usd")
			return c
		}
		c.Unpriced++
	}
	return c
}

// revision says what has come of sending a change back, if that is less than a person would expect.
type revision struct {
	// AgentError says why the agent did not finish its turn, or is "".
	AgentError string
	// Unchanged means that the files are exactly those that were sent back.
	Unchanged bool
}

// revisionOf returns nil unless the change was sent back, and the agent has since failed or changed nothing.
func (e *executionView) revisionOf(h history) *revision {
	isRejection := func(step *engine.Step) bool {
		return e.typeOfStep(step) == "approval" && e.outcomeOf(step) != succeeded
	}
	last := h.last()
	var sentBack *judgement
	for i, j := range h[:len(h)-1] {
		if slices.ContainsFunc(e.steps[j.step:h[i+1].step], isRejection) {
			sentBack = &j
		}
	}
	if sentBack == nil {
		return nil
	}
	// The error ends with the path of the change, which the page shows anyway.
	agentError, _, _ := strings.Cut(last.item.String("error"), "\nIts change so far is in ")
	r := revision{AgentError: agentError, Unchanged: last.tree() == sentBack.tree()}
	if r == (revision{}) {
		return nil
	}
	return &r
}
