package registry

import (
	"context"
	"errors"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/schedule"
)

// Schedule is a trigger that follows the clock.
type Schedule struct {
	store.Schedule
	schedule.Timetable

	workflow *Workflow
	rule     string // changes when the ticks do
}

func (w *Workflow) addSchedule(t engine.Trigger) error {
	table, err := t.Type.Timetable(t.Args)
	table.Zone = w.plan.Workflow().Zone
	w.Schedules = append(w.Schedules, &Schedule{
		Schedule: store.Schedule{Workflow: w.ID, Node: t.Name}, Timetable: table, workflow: w, rule: digest(table.Zone.String() + value.JSON(t.Args.Get("rule"))),
	})
	return err
}

// following returns the first tick after t, which may be so far off that it never comes.
func (s *Schedule) following(t time.Time) time.Time {
	if next := s.Next(t); !next.IsZero() {
		return next
	}
	return t.AddDate(1000, 0, 0)
}

// alarm is when to attend to a schedule next.
type alarm struct {
	rule string
	at   time.Time
}

const (
	// glanceEvery bounds how long a new schedule, or a change of the system's clock, goes unnoticed.
	glanceEvery = 500 * time.Millisecond
	retryAfter  = 3 * time.Second
)

func (r *Registry) keepTime(ctx context.Context) {
	for alarms := map[store.Schedule]alarm{}; ; {
		pause, kept := glanceEvery, map[store.Schedule]alarm{}
		for _, e := range r.List() {
			if !e.active() {
				continue
			}
			for _, s := range e.Serving.Schedules {
				a := alarms[s.Schedule]
				if now := time.Now().Round(0); a.rule != s.rule || !a.at.After(now) {
					next, err := r.attend(ctx, s, now)
					if a = (alarm{s.rule, next}); err != nil && ctx.Err() == nil {
						a.at = now.Add(retryAfter)
						r.log.Warn("fire a schedule", "workflow", s.Workflow, "node", s.Node, "error", err)
					}
				}
				kept[s.Schedule], pause = a, min(pause, time.Until(a.at))
			}
		}
		for gone := range alarms {
			if _, stays := kept[gone]; !stays && r.store.DeleteSchedule(ctx, gone) != nil {
				kept[gone] = alarm{} // to try again
			}
		}
		alarms = kept
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

// attend fires the tick that a schedule owes, if any, and returns when to attend to it again.
// The execution is created in the transaction that advances the schedule, so there is one for
// each tick, however many servers try and whenever they die.
func (r *Registry) attend(ctx context.Context, s *Schedule, now time.Time) (time.Time, error) {
	next := s.following(now)
	first, err := r.store.NextFire(ctx, s.Schedule, s.rule, next)
	if err != nil {
		return now, err
	} else if first.After(now) {
		r.log.Debug("a schedule is waiting", "workflow", s.Workflow, "node", s.Node, "tick", first)
		return first, nil
	}
	advance := func(tx store.Tx) error { return tx.Advance(ctx, s.Schedule, first, next) }
	why := errors.New("no server was running in time")
	if tick := s.Owed(first, now); !tick.IsZero() {
		ticket, err := r.executions.Start(ctx, s.request(tick, advance))
		switch {
		case ticket.Duplicate:
			why = nil
		case err == nil:
			r.log.Info("a schedule has fired", "workflow", s.Workflow, "node", s.Node, "tick", tick, "execution", ticket.ID)
			return next, nil
		case errors.Is(err, store.ErrTickTaken):
			return now, nil
		case errors.Is(err, execution.ErrBacklog):
			why = err
		default:
			return now, err
		}
	}
	if err := r.store.Write(ctx, advance); errors.Is(err, store.ErrTickTaken) {
		return now, nil
	} else if err != nil {
		return now, err
	} else if why != nil {
		r.log.Warn("a schedule has missed a tick", "workflow", s.Workflow, "node", s.Node, "tick", first, "reason", why)
	}
	return next, nil
}
