package agents

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/agent/hold"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// itemHolds is one item's side of the protocol that package hold describes.
type itemHolds struct {
	store  hold.Store
	call   *node.Call
	waiter hold.Waiter
	state  *itemState

	// queued is false for a run by hand.
	queued bool
	// mayWait is false for a run by hand, which fails at once, and for an item that has waited long enough.
	mayWait bool
	// open has the holds as they were when the item began, by account.
	open map[string]hold.Hold
	// skipped has the accounts that the item has not tried, because they were on hold.
	skipped map[string]bool
}

func (r *itemRun) loadHolds(ctx context.Context) (*itemHolds, error) {
	store, err := r.runner.Holds()
	if err != nil {
		return nil, err
	}
	h := &itemHolds{
		store:   store,
		call:    r.call,
		waiter:  hold.Waiter{Execution: r.call.Execution, Step: isolation.Payer(r.call).Step, Item: r.item},
		state:   &r.state,
		open:    map[string]hold.Hold{},
		skipped: map[string]bool{},
	}
	h.queued, err = store.RunsOnWorkers(ctx, r.call.Execution)
	if err != nil || !h.queued {
		return h, err
	}
	now := time.Now()
	h.mayWait = now.Before(r.waitDeadline(now))

	open, err := store.Holds(ctx)
	for _, each := range open {
		h.open[each.Name] = each
	}
	return h, err
}

// account returns a candidate's account. It reports false if nightherd cannot tell which that is.
func (h *itemHolds) account(c candidate) (hold.Account, bool) {
	return c.adapter.Account(c.request, h.call.Node.Credentials)
}

// openHold returns the hold that a candidate's account was on when the item began.
func (h *itemHolds) openHold(c candidate) (hold.Hold, bool) {
	if len(h.open) == 0 {
		return hold.Hold{}, false
	}
	account, _ := h.account(c) // one that is not known has no name, and so no hold
	found, isOpen := h.open[account.Name]
	return found, isOpen
}

// standingRefusal returns the result that a candidate is known to get, or nil if it should be tried.
// It is tried if it has a new secret, or if the item has been woken from this very hold to probe it.
func (h *itemHolds) standingRefusal(c candidate) *agent.Result {
	found, isOpen := h.openHold(c)
	if !isOpen || !h.mayWait {
		return nil
	}
	isProbe := h.state.holds.Get(found.Name) == value.Int(found.Opened.UnixMilli())
	if isProbe || c.adapter.Fingerprint(c.request) != found.Fingerprint {
		return nil
	}
	h.skipped[found.Name] = true
	return &agent.Result{Kind: agent.ErrorKind(found.Kind), Problem: found.Problem, AccountRefused: true}
}

// waitsFor reports whether a candidate's result puts the item on hold.
func (h *itemHolds) waitsFor(c candidate, result *agent.Result) bool {
	if !h.mayWait || !result.AccountRefused {
		return false
	}
	_, known := h.account(c)
	return known
}

// accepted is called as soon as a candidate's vendor has answered, and may be called again. It releases the
// hold on that account, so that the other executions need not wait for the turn to end.
//
// If the item was waiting for other accounts, it has found a way without them, such as another worker's login.
// The next execution in each of those holds may do the same, so it is woken at once.
func (h *itemHolds) accepted(ctx context.Context, c candidate) {
	if found, isOpen := h.openHold(c); isOpen {
		delete(h.open, found.Name)
		h.warn(h.store.ReleaseHold(ctx, found.Name))
	}
	for account := range h.state.holds.Clone().All() {
		h.warn(h.store.LeaveHold(ctx, account, h.waiter, true))
		h.state.holds.Delete(account)
	}
}

// leaveAll is called when the item has ended.
func (h *itemHolds) leaveAll(ctx context.Context) { h.keepOnly(ctx, &value.Object{}) }

// keepOnly makes the given holds the item's, and leaves any others that it had joined.
func (h *itemHolds) keepOnly(ctx context.Context, joined *value.Object) {
	for account := range h.state.holds.All() {
		if !joined.Has(account) {
			h.warn(h.store.LeaveHold(ctx, account, h.waiter, false))
		}
	}
	h.state.holds = joined
}

// warn reports an error that need not fail the item, because the next probe makes up for it.
func (h *itemHolds) warn(err error) {
	if err != nil {
		h.call.Warn("%v", err)
	}
}

// pause joins a hold for each account that has been refused, and returns a pause that lasts until the deadline
// at most. It returns nil if none of the stops is a reason to hold the item.
func (h *itemHolds) pause(ctx context.Context, candidates []candidate, stops []stop, deadline time.Time) (*node.Pause, error) {
	joined := &value.Object{}
	var reasons, news []string
	for _, s := range stops {
		c := candidates[s.candidate]
		if !h.waitsFor(c, s.result) {
			continue
		}
		found, isNews, err := h.join(ctx, c, s.result)
		if err != nil {
			return nil, err
		}
		if found == nil {
			const detail = "waiting to try a login or key that works again"
			return &node.Pause{Reason: node.WaitForAccount, Until: time.Now(), Detail: detail}, nil
		}
		joined.Set(found.Name, value.Int(found.Opened.UnixMilli()))
		reason := fmt.Sprintf("%s to work again: %s", found.Name, found.Problem)
		reasons = append(reasons, "waiting for "+reason)
		if isNews {
			news = append(news, "Steps are on hold, waiting for "+reason)
		}
	}
	h.keepOnly(ctx, joined)
	if reasons == nil {
		return nil, nil
	}
	pause := &node.Pause{
		Reason: node.WaitForAccount,
		Until:  deadline,
		Detail: strings.Join(reasons, ", or "),
		Alert:  strings.Join(news, "\n"),
	}
	return pause, nil
}

// join adds the item to the hold on a candidate's account, which it opens if the refusal is its own.
// It returns nil if the hold has been released in the meantime.
func (h *itemHolds) join(ctx context.Context, c candidate, refusal *agent.Result) (_ *hold.Hold, isNews bool, _ error) {
	account, _ := h.account(c)
	if !h.skipped[account.Name] {
		// A hold is shown to people, and its problem may quote the key that was refused.
		problem := strings.Join(strings.Fields(h.call.Redactor.Text(refusal.Problem)), " ")
		opened := hold.New(account, c.adapter.Fingerprint(c.request), string(refusal.Kind), problem)
		if err := h.store.OpenHold(ctx, opened); err != nil {
			return nil, false, err
		}
	}
	// Workflows that share an error workflow share its alert too.
	w := h.call.Workflow
	audience := cmp.Or(w.ErrorWorkflow, w.ID, w.Name)
	return h.store.JoinHold(ctx, account.Name, h.waiter, audience)
}
