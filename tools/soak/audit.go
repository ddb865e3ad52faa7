package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/journal"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// hostile stands for the order of an execution of the hostile workflow.
	hostile = -1
	// maxResumes is how often the person resumes one execution before giving it up as lost.
	maxResumes = 5
)

// ledgerSteps are the steps that have an effect, in their order.
var ledgerSteps = []string{"Pay", "Reserve", "Ship"}

// storedStep is what the journal has of a finished step.
type storedStep struct {
	node             string
	attempt, receipt int
}

// history is what is known of one execution.
type history struct {
	order int
	// resumedAt has the epochs at which a person has resumed it.
	resumedAt map[int64]bool
	// These are set once it has succeeded. handOvers counts the workers that have given it up for their full disk.
	steps     []storedStep
	handOvers int
}

// audit is what has become of the executions.
type audit struct {
	succeeded, hostileStopped int
	// lostWorker counts the orders whose worker was taken for dead, and needed counts by their reason those that needed a person.
	lostWorker int
	needed     map[string]int
	// extraEffects counts the requests beyond one for each step. They came from steps that a fault cut off.
	extraEffects  int
	lost, repeats []string
}

// auditor follows each acknowledged delivery to its end, before pruning takes it away. It also plays the
// person who resumes what has stopped.
type auditor struct {
	fleet  *fleet
	ledger *ledger

	mu      sync.Mutex
	pending map[string]*history // by the execution's id

	succeeded []*history
	audit     audit
}

func newAuditor(f *fleet, l *ledger) *auditor {
	return &auditor{fleet: f, ledger: l, pending: map[string]*history{}, audit: audit{needed: map[string]int{}}}
}

func (a *auditor) expect(id string, order int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pending[id] = &history{order: order, resumedAt: map[int64]bool{}}
}

func (a *auditor) pendingCount() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.pending)
}

// look deals with the executions that have stopped. While the database is away, it leaves them to its next call.
func (a *auditor) look() {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	a.mu.Lock()
	pending := maps.Clone(a.pending)
	a.mu.Unlock()
	states, err := a.fleet.store.FolderStates(ctx, slices.Collect(maps.Keys(pending)))
	if err != nil {
		return
	}
	for id, h := range pending {
		if states[id].Status.Active() {
			continue
		}
		isSettled, err := a.settle(ctx, id, h)
		if err != nil {
			return
		}
		if isSettled {
			a.mu.Lock()
			delete(a.pending, id)
			a.mu.Unlock()
		}
	}
}

// settle reports whether an execution needs no more watching.
func (a *auditor) settle(ctx context.Context, id string, h *history) (bool, error) {
	row, err := a.fleet.store.Row(ctx, id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		a.audit.lost = append(a.audit.lost, fmt.Sprintf("order %d was acknowledged, and is not in the database", h.order))
		return true, nil
	case err != nil || row.Status.Active():
		return false, err
	case h.order == hostile && row.Status == execution.Error && strings.Contains(row.Detail, "(memory."):
		a.audit.hostileStopped++
		return true, nil
	case row.Status == execution.Success:
		return true, a.noteSuccess(ctx, id, h)
	case len(h.resumedAt) == maxResumes:
		a.audit.lost = append(a.audit.lost, fmt.Sprintf("order %d stays %s: %s", h.order, row.Status, row.Detail))
		return true, nil
	}
	if len(h.resumedAt) == 0 {
		log.Printf("  order %d needs a person: %s at %s: %.200s", h.order, row.Status, row.Step, row.Detail)
		a.audit.needed[fmt.Sprintf("%s at %s", row.Status, row.Step)]++
	}
	h.resumedAt[row.Epoch] = true
	a.fleet.send(http.MethodPost, "/api/v1/executions/"+id+"/resume", 0) // If that fails, the next look tries again.
	return false, nil
}

func (a *auditor) noteSuccess(ctx context.Context, id string, h *history) error {
	stored, err := journal.Read(ctx, a.fleet.store, id)
	if err != nil {
		return err
	}
	events, err := a.fleet.store.Events(ctx, id, 0)
	if err != nil {
		return err
	}
	if countEvents(events, "running it is gone") > 0 {
		a.audit.lostWorker++
	}
	h.handOvers = countEvents(events, "its worker's disk is full")
	for _, step := range stored.Steps().Steps {
		var receipt int
		if items := step.Items(); len(items) > 0 {
			receipt = value.Whole(items[0].JSON.Get("receipt"))
		}
		h.steps = append(h.steps, storedStep{step.Node, step.Attempt, receipt})
	}
	a.succeeded = append(a.succeeded, h)
	return nil
}

func countEvents(events []execution.Event, text string) (count int) {
	for _, e := range events {
		if e.Status != "" && strings.Contains(e.Text, text) {
			count++
		}
	}
	return count
}

// finish compares the journals with the ledger. That waits until the end, since a thawed worker may act late.
func (a *auditor) finish() audit {
	for id, h := range a.pending {
		a.audit.lost = append(a.audit.lost, fmt.Sprintf("order %d has not ended, as execution %s", h.order, id))
	}
	for _, h := range a.succeeded {
		effects := map[string][]effect{}
		for _, step := range ledgerSteps {
			effects[step] = a.ledger.effectsOf(h.order, step)
			a.audit.extraEffects += max(0, len(effects[step])-1)
		}
		if err := checkEffects(h.steps, effects, len(h.resumedAt), h.handOvers); err != nil {
			a.audit.repeats = append(a.audit.repeats, fmt.Sprintf("order %d: %v", h.order, err))
		}
	}
	a.audit.succeeded = len(a.succeeded)
	return a.audit
}

// checkEffects fails unless each step has finished once, and has had only the effects that it was allowed.
func checkEffects(steps []storedStep, effects map[string][]effect, resumes, handOvers int) error {
	finished := map[string]storedStep{}
	for _, step := range steps {
		if _, twice := finished[step.node]; twice {
			return fmt.Errorf("%s has finished twice", step.node)
		}
		finished[step.node] = step
	}
	if payments := len(effects["Pay"]); payments > 1+resumes {
		return fmt.Errorf("the payment was made %d times, and a person had resumed it %d times", payments, resumes)
	}
	// A worker may find its disk full after it has stored a step's start, and before it has sent the request.
	if attempts := finished["Pay"].attempt; attempts > 1+resumes+handOvers {
		return fmt.Errorf("the payment was started %d times, and a person had resumed it %d times", attempts, resumes)
	}
	receiptBefore := 0
	for _, name := range ledgerSteps {
		step := finished[name]
		if !slices.Contains(effects[name], effect{step.receipt, receiptBefore}) {
			return fmt.Errorf("the stored result of %s is none of its effects %v", name, effects[name])
		}
		if len(effects[name]) > step.attempt {
			return fmt.Errorf("%s had %d effects in %d attempts", name, len(effects[name]), step.attempt)
		}
		// Had the step before been run again after it had finished, this one would have seen two receipts.
		if slices.ContainsFunc(effects[name], func(e effect) bool { return e.after != receiptBefore }) {
			return fmt.Errorf("%s came after other receipts than %d: %v", name, receiptBefore, effects[name])
		}
		receiptBefore = step.receipt
	}
	return nil
}
