package registry

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/schedule"
)

const (
	// maxSleep bounds how long a new schedule, or a change of the system's clock, goes unnoticed.
	maxSleep = 500 * time.Millisecond
	// retryAfter is how soon a schedule is tried again after an error.
	retryAfter = 3 * time.Second
)

// Schedule is a trigger that follows the clock. Each time at which it is due is called a tick.
type Schedule struct {
	schedule.Timetable
	// Node is the name of the trigger node.
	Node string

	workflow *Workflow
	// ruleHash changes whenever the ticks do.
	ruleHash string
}

func (w *Workflow) addSchedule(trigger engine.Trigger) error {
	table, err := trigger.Type.Timetable(trigger.Args)
	if err != nil {
		return err
	}
	table.Zone = w.plan.Workflow().Zone
	w.Schedules = append(w.Schedules, &Schedule{
		Timetable: table,
		Node:      trigger.Name,
		workflow:  w,
		ruleHash:  shortHash(table.Zone.String() + value.JSON(trigger.Args.Get("rule"))),
	})
	return nil
}

// key names the schedule in the database.
func (s *Schedule) key() store.Schedule { return store.Schedule{Workflow: s.workflow.ID, Node: s.Node} }

// tickAfter returns the first tick after t. If there is none, it returns a time that will never come.
func (s *Schedule) tickAfter(t time.Time) time.Time {
	if next := s.Next(t); !next.IsZero() {
		return next
	}
	return t.AddDate(1000, 0, 0)
}

// alarm is when a schedule has to be checked next. It holds only for as long as the rule stays the same.
type alarm struct {
	ruleHash string
	at       time.Time
}

// runSchedules fires the schedules of the active workflows, until ctx ends.
func (r *Registry) runSchedules(ctx context.Context) {
	var alarms map[store.Schedule]alarm
	for {
		previous := alarms
		alarms = map[store.Schedule]alarm{}
		sleep := maxSleep
		for _, s := range r.activeSchedules() {
			next := r.checkSchedule(ctx, s, previous[s.key()])
			alarms[s.key()] = next
			sleep = min(sleep, time.Until(next.at))
		}
		r.forgetRemovedSchedules(ctx, previous, alarms)
		select {
		case <-time.After(sleep):
		case <-ctx.Done():
			return
		}
	}
}

func (r *Registry) activeSchedules() []*Schedule {
	var schedules []*Schedule
	for _, entry := range r.List() {
		if entry.triggersOn() {
			schedules = append(schedules, entry.Serving.Schedules...)
		}
	}
	return schedules
}

// forgetRemovedSchedules deletes from the database each schedule that no longer has an alarm, so that it
// does not make up for ticks if it comes back. If that fails, the schedule gets an alarm for another try.
func (r *Registry) forgetRemovedSchedules(ctx context.Context, previous, alarms map[store.Schedule]alarm) {
	for key := range previous {
		if _, active := alarms[key]; active {
			continue
		}
		if err := r.store.DeleteSchedule(ctx, key); err != nil {
			alarms[key] = alarm{}
		}
	}
}

// checkSchedule fires a schedule if its alarm has gone off or its rule has changed, and returns its next alarm.
func (r *Registry) checkSchedule(ctx context.Context, s *Schedule, current alarm) alarm {
	now := time.Now().Round(0) // Schedules follow the wall clock, so the monotonic reading is dropped.
	if current.ruleHash == s.ruleHash && current.at.After(now) {
		return current
	}
	checkAgainAt, err := r.fireIfDue(ctx, s, now)
	if errors.Is(err, store.ErrTickTaken) {
		// Another server was quicker. The next check reads where it has left the schedule.
		return alarm{ruleHash: s.ruleHash, at: now}
	}
	if err != nil {
		if ctx.Err() == nil {
			r.scheduleLog(s).Warn("fire a schedule", "error", err)
		}
		return alarm{ruleHash: s.ruleHash, at: now.Add(retryAfter)}
	}
	return alarm{ruleHash: s.ruleHash, at: checkAgainAt}
}

// advanceFunc moves a schedule in the database on to its next tick. Of the servers that try to, all but
// one get [store.ErrTickTaken].
type advanceFunc = func(store.Tx) error

// fireIfDue starts an execution if a tick has come, and returns the next tick. The execution is created
// in the transaction that advances the schedule. So there is one for each tick, however many servers try
// and whenever they die.
func (r *Registry) fireIfDue(ctx context.Context, s *Schedule, now time.Time) (next time.Time, err error) {
	next = s.tickAfter(now)
	pending, err := r.store.NextFire(ctx, s.key(), s.ruleHash, next)
	if err != nil {
		return time.Time{}, err
	}
	log := r.scheduleLog(s)
	if pending.After(now) {
		log.Debug("a schedule is waiting", "tick", pending)
		return pending, nil
	}

	advance := func(tx store.Tx) error { return tx.Advance(ctx, s.key(), pending, next) }
	skip := func(reason error) error {
		err := r.store.Write(ctx, func(tx store.Tx) error {
			if err := advance(tx); err != nil {
				return err
			}
			return tx.NoteMissedTick(ctx, store.MissedTick{Schedule: s.key(), Tick: pending, Reason: reason.Error()})
		})
		if err != nil {
			return err
		}
		log.Warn("a schedule has missed a tick", "tick", pending, "reason", reason)
		return nil
	}
	tick := s.Owed(pending, now)
	if tick.IsZero() {
		return next, skip(errors.New("no server was running in time"))
	}
	ticket, err := r.startFromSchedule(ctx, s, tick, advance)
	switch {
	case errors.Is(err, execution.ErrBacklog):
		return next, skip(err)
	case err != nil:
		return time.Time{}, err
	case ticket.Duplicate:
		// The tick has its execution already, so the transaction that would have advanced the schedule did not commit.
		return next, r.store.Write(ctx, advance)
	}
	log.Info("a schedule has fired", "tick", tick, "execution", ticket.ID)
	return next, nil
}

// MissedTicks lists, for each schedule that has missed a tick which nobody has dismissed, the last such tick.
func (r *Registry) MissedTicks(ctx context.Context) ([]store.MissedTick, error) {
	return r.store.MissedTicks(ctx)
}

// DismissMissedTick notes that a person has seen that a tick was missed.
func (r *Registry) DismissMissedTick(ctx context.Context, of store.Schedule, tick time.Time) error {
	return r.store.DismissMissedTick(ctx, of, tick)
}

func (r *Registry) scheduleLog(s *Schedule) *slog.Logger {
	return r.log.With("workflow", s.workflow.ID, "node", s.Node)
}
