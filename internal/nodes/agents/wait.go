package agents

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
)

const (
	// defaultLimitWait covers the vendors' weekly limits.
	defaultLimitWait = 7 * 24 * time.Hour
	// limitPoll is how often a limit is tried that names no end, or that outlasts the end it named.
	limitPoll = 15 * time.Minute
)

// waitDeadline returns when the item must stop waiting.
func (r *itemRun) waitDeadline(now time.Time) time.Time {
	return cmp.Or(r.state.waitingSince, now).Add(r.maxWait)
}

// waitOrFail is called when no candidate could finish. It returns a pause if waiting may help any of them,
// and otherwise the result of the first.
func (r *itemRun) waitOrFail(ctx context.Context, stops []stop) (*agent.Adapter, *agent.Result, error) {
	now := time.Now()
	pause, next := r.limitPause(stops, now)
	held, err := r.holds.pause(ctx, r.candidates, stops, r.waitDeadline(now))
	if err != nil {
		return nil, nil, err
	}
	if held != nil {
		pause = withHold(pause, held)
	}

	if pause == nil {
		r.state.candidate = 0
		r.state.pauses = 0
		return r.candidates[stops[0].candidate].adapter, firstResult(stops), r.state.save(ctx)
	}
	r.state.candidate = next
	r.state.pauses++
	r.state.waitingSince = cmp.Or(r.state.waitingSince, now)
	if err := r.state.save(ctx); err != nil {
		return nil, nil, err
	}
	return nil, nil, pause
}

// withHold combines the pause for a usage limit, which may be nil, with the pause for a hold.
func withHold(limit, held *node.Pause) *node.Pause {
	if limit == nil {
		return held
	}
	limit.Detail += ", or " + held.Detail
	limit.Alert = held.Alert
	return limit
}

// firstResult returns the first candidate's result, with what all of them have spent.
func firstResult(stops []stop) *agent.Result {
	first := stops[0].result
	for _, later := range stops[1:] {
		if later.result.Usage != nil { // It is nil for an agent that was not started.
			first.Usage = later.result.Usage
			first.Cost = later.result.Cost
		}
	}
	return first
}

// limitPause returns a pause for the usage limit that ends first, and the index of its candidate.
// The pause is nil if no limit is worth waiting for.
func (r *itemRun) limitPause(stops []stop, now time.Time) (pause *node.Pause, candidate int) {
	for _, s := range stops {
		until := nextTry(s.result.Limit, r.state.pauses, now)
		if until.IsZero() || until.After(r.waitDeadline(now)) {
			continue
		}
		if pause == nil || until.Before(pause.Until) {
			detail := fmt.Sprintf("waiting for %s's usage limit to reset", r.candidates[s.candidate].adapter.Title)
			pause = &node.Pause{Reason: node.WaitForUsageLimit, Until: until, Detail: detail}
			candidate = s.candidate
		}
	}
	return pause, candidate
}

// nextTry returns when to try again at a limit, after the given number of earlier pauses. It is zero for
// a limit that is not waited for: one that names no end and is not a plan's.
func nextTry(limit agent.Limit, pauses int, now time.Time) time.Time {
	if limit.Reset.IsZero() && !limit.Lasting {
		return time.Time{}
	}
	until := cmp.Or(limit.Reset, now.Add(limitPoll))

	// A limit can outlast the end that it names. So each pause is at least four times as long as the one before.
	backOff := min(limitPoll, time.Second<<min(2*pauses, 10))
	if earliest := now.Add(backOff); until.Before(earliest) {
		return earliest
	}
	return until
}
