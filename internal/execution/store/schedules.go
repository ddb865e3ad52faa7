package store

import (
	"context"
	"errors"
	"time"
)

// ErrTickTaken means that another server has dealt with a tick.
var ErrTickTaken = errors.New("the tick has been dealt with")

// Schedule names a trigger that follows the clock.
type Schedule struct{ Workflow, Node string }

// NextFire returns a schedule's first tick that has not been dealt with. If the schedule is new, or
// had another rule, it stores and returns the tick that it is given.
func (s *Store) NextFire(ctx context.Context, of Schedule, rule string, ifNew time.Time) (time.Time, error) {
	fields := func(next *time.Time) []any { return []any{timeColumn{next}} }
	return queryOne(ctx, s.writer, fields, `
		INSERT INTO schedules (workflow, node, rule, next_fire) VALUES ($1, $2, $3, $4)
		ON CONFLICT (workflow, node) DO UPDATE SET rule = $3,
			next_fire = CASE WHEN schedules.rule = $3 THEN schedules.next_fire ELSE excluded.next_fire END
		RETURNING next_fire`, text(of.Workflow), text(of.Node), rule, ifNew.UnixMilli())
}

// Advance moves a schedule on from one tick to a later one. Of the servers that try, all but one
// get [ErrTickTaken].
func (tx Tx) Advance(ctx context.Context, of Schedule, from, to time.Time) error {
	return mustChange(ctx, tx, ErrTickTaken, `UPDATE schedules SET next_fire = $4 WHERE workflow = $1 AND node = $2 AND next_fire = $3`,
		text(of.Workflow), text(of.Node), from.UnixMilli(), to.UnixMilli())
}

// DeleteSchedule forgets a schedule. If it comes back, it does not fire for the ticks in between.
func (s *Store) DeleteSchedule(ctx context.Context, of Schedule) error {
	return exec(ctx, s.writer, `DELETE FROM schedules WHERE workflow = $1 AND node = $2`, text(of.Workflow), text(of.Node))
}

// MissedTick is the last tick of a schedule that has started no execution.
type MissedTick struct {
	Schedule
	Tick   time.Time
	Reason string
}

// NoteMissedTick keeps a missed tick until [Store.DismissMissedTick], in place of any earlier one of its schedule.
func (tx Tx) NoteMissedTick(ctx context.Context, m MissedTick) error {
	return exec(ctx, tx, `UPDATE schedules SET missed_tick = $3, missed_reason = $4 WHERE workflow = $1 AND node = $2`,
		text(m.Workflow), text(m.Node), millis(m.Tick), text(m.Reason))
}

// MissedTicks lists those that have not been dismissed, with the latest first.
func (s *Store) MissedTicks(ctx context.Context) ([]MissedTick, error) {
	fields := func(m *MissedTick) []any { return []any{&m.Workflow, &m.Node, timeColumn{&m.Tick}, &m.Reason} }
	return queryAll(ctx, s.reader, fields, `
		SELECT workflow, node, missed_tick, missed_reason FROM schedules WHERE missed_tick IS NOT NULL ORDER BY missed_tick DESC`)
}

// DismissMissedTick forgets a missed tick, unless a later one has taken its place.
func (s *Store) DismissMissedTick(ctx context.Context, of Schedule, tick time.Time) error {
	return exec(ctx, s.writer, `UPDATE schedules SET missed_tick = NULL WHERE workflow = $1 AND node = $2 AND missed_tick = $3`,
		text(of.Workflow), text(of.Node), tick.UnixMilli())
}
