package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// Parallel steps run at the same time only while they are at work outside the engine, as an agent is
// in its sandbox. For all else they take turns, so the execution's state needs no further locks. They
// begin in the order of their nodes, and their outputs are sent on in that order once all have ended.
// So a resumed execution gives each the same key.

// wave is some steps that run at the same time.
type wave struct {
	// turn is held by the one step that may use the execution.
	turn sync.Mutex
	// working counts the steps that have neither ended nor are waiting to pause.
	working sync.WaitGroup
	// isPausing is set once one of them is waiting to pause. No further one starts then.
	isPausing bool
}

func (n *planNode) runsInParallel() bool {
	return n.Source != nil && n.Source.Parallel && n.typ.Concurrent
}

// nextAmongParallel is for when the first waiting node runs in parallel. Other branches go first
// until each has come to such a node or has to wait for one, so that as many as possible run together.
func (q *stepQueue) nextAmongParallel() readyStep {
	var together []readyStep
	var others []*join
	var unsettled []*planNode
	for i, j := range q.joins {
		next := readyStep{node: j.node, gathered: j.arrived}
		switch {
		case slices.ContainsFunc(unsettled, func(n *planNode) bool { return n.leadsForwardTo(j.node) }):
			others = append(others, j)
		case j.node.runsInParallel():
			together = append(together, next)
		case j.node.Source != nil && j.node.Source.Parallel:
			q.joins = slices.Delete(q.joins, i, i+1)
			return next
		default:
			others = append(others, j)
		}
		unsettled = append(unsettled, j.node)
	}
	q.joins = others
	return readyStep{together: together}
}

// leadsForwardTo reports whether items can get from n to a node that is listed after it, without passing any later one.
func (n *planNode) leadsForwardTo(goal *planNode) bool {
	seen := map[*planNode]bool{}
	for pending := []*planNode{goal}; len(pending) > 0; pending = pending[1:] {
		for _, from := range pending[0].allSenders() {
			if from.node == n {
				return true
			}
			if !seen[from.node] && from.node.position < goal.position {
				seen[from.node] = true
				pending = append(pending, from.node)
			}
		}
	}
	return false
}

// takeWave takes some steps at the same time. If one fails or pauses, the others are left to finish, since they are paid for.
func (e *execution) takeWave(ctx context.Context, ready []readyStep) error {
	w := &wave{}
	steps, errs := make([]*Step, len(ready)), make([]error, len(ready))
	var running sync.WaitGroup
	w.working.Add(1) // Until all have been started.
	for i, next := range ready {
		w.turn.Lock()
		if errs[i] = cmp.Or(context.Cause(ctx), e.countStep(next.node)); errs[i] != nil || w.isPausing {
			w.turn.Unlock()
			break
		}
		w.working.Add(1)
		next.member = &member{wave: w, stopWorking: sync.OnceFunc(w.working.Done)}
		running.Go(func() {
			defer w.turn.Unlock()
			defer next.member.stopWorking()
			if steps[i], errs[i] = e.takeStep(ctx, next); errs[i] != nil {
				errs[i] = &stepError{next.node, errs[i]}
			}
		})
	}
	w.working.Done()
	running.Wait()
	if failed := slices.IndexFunc(errs, func(err error) bool { return err != nil }); failed >= 0 {
		e.last = cmp.Or(steps[failed], e.last)
		return errs[failed]
	}
	for i, step := range steps {
		e.sendOutputs(ready[i].node, step)
	}
	return nil
}

// member is one step's part in a wave. It is nil for a step that runs alone.
type member struct {
	wave        *wave
	stopWorking func()
}

// whileOthersRun implements [node.Call.WhileOthersRun].
func (m *member) whileOthersRun(work func()) {
	m.wave.turn.Unlock()
	defer m.wave.turn.Lock()
	work()
}

// awaitOthersIfPausing is given a step's error. A pause would stop the other steps, so it waits for them.
func (m *member) awaitOthersIfPausing(err error) {
	if m == nil || !node.IsPause(err) {
		return
	}
	m.wave.isPausing = true
	m.stopWorking()
	m.whileOthersRun(m.wave.working.Wait)
}
