package store

// This file has the queries behind an overview of many executions. They are grouped, so that a workflow
// with thousands cannot hide another that has one.

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// rowsPerGroup is how many of its executions a group has.
const rowsPerGroup = 3

// Group stands for the executions of one workflow that have the same status, and wait for the same thing.
type Group struct {
	Count int
	// Rows has the first few.
	Rows []Row
}

// FailureGroups lists the executions that have failed and have not been dismissed, with the latest failure first.
func (s *Store) FailureGroups(ctx context.Context, scope execution.Scope) ([]Group, error) {
	return s.groups(ctx, failuresIn(scope), `finished_at DESC, id DESC`)
}

func failuresIn(scope execution.Scope) conditions {
	c := conditionsOf(scope)
	c.parts = append(c.parts, `status = 'error'`, `dismissed_end <> finished_at`)
	// A night that combines its changes expects some of its trials to fail.
	c.parts = append(c.parts, `(night IS NULL OR workflow <> `+c.add(shipped.Verify)+`)`)
	return c
}

// UnfinishedGroups lists the executions that have not ended, with the oldest first.
func (s *Store) UnfinishedGroups(ctx context.Context, scope execution.Scope) ([]Group, error) {
	c := conditionsOf(scope)
	c.parts = append(c.parts, `status IN ('queued', 'running', 'waiting', 'interrupted')`)
	return s.groups(ctx, c, `id`)
}

// SuccessGroups lists the executions that have succeeded and whose id is above one, with the newest first.
func (s *Store) SuccessGroups(ctx context.Context, scope execution.Scope, after string) ([]Group, error) {
	c := conditionsOf(scope)
	c.parts = append(c.parts, `status = 'success'`, `id > `+c.add(after), `night IS NULL`)
	return s.groups(ctx, c, `id DESC`)
}

func conditionsOf(scope execution.Scope) conditions {
	var c conditions
	c.addIf(scope.Namespace != "", fmt.Sprintf("substr(workflow, 1, %d) =", len(scope.Namespace)), text(scope.Namespace))
	c.addIf(scope.ExceptNight != "", "id <>", text(scope.ExceptNight))
	c.addIf(scope.ExceptNight != "", "COALESCE(night, '') <>", text(scope.ExceptNight))
	return c
}

// groupKey is what the executions of a group have in common, with their number.
type groupKey struct {
	workflow, status, waitingFor, needs string
	// overdue is 1 or 0.
	overdue, count int
}

// groups returns the group with the latest activity first. The order is that of the rows within a group.
func (s *Store) groups(ctx context.Context, c conditions, order string) ([]Group, error) {
	fields := func(k *groupKey) []any {
		return []any{&k.workflow, &k.status, &k.waitingFor, &k.needs, &k.overdue, &k.count}
	}
	// Most executions have another status, so "workflow || ''" steers the database to the index on that.
	const alike = `workflow || '', status, waiting_for, CASE WHEN status = 'queued' THEN needs ELSE '' END`
	const overdueForm = `CASE WHEN status = 'waiting' AND wake_at < %d THEN 1 ELSE 0 END`
	overdue := fmt.Sprintf(overdueForm, time.Now().Add(-execution.OverdueAfter).UnixMilli())
	keys, err := queryAll(ctx, s.reader, fields, `SELECT `+alike+`, `+overdue+`, COUNT(*) FROM executions `+c.where()+`
		GROUP BY 1, 2, 3, 4, 5 ORDER BY MAX(COALESCE(finished_at, created_at)) DESC`, c.params...)
	if err != nil {
		return nil, fmt.Errorf("count the executions: %w", err)
	}
	var groups []Group
	for _, key := range keys {
		inGroup := conditions{params: slices.Clone(c.params), parts: slices.Clone(c.parts)}
		inGroup.addIf(true, "workflow =", key.workflow)
		inGroup.addIf(true, "status =", key.status)
		inGroup.addIf(true, "waiting_for =", key.waitingFor)
		inGroup.addIf(key.status == string(execution.Queued), "needs =", key.needs)
		inGroup.parts = append(inGroup.parts, fmt.Sprint(overdue, " = ", key.overdue))
		clauses := fmt.Sprintf("%s ORDER BY %s LIMIT %d", inGroup.where(), order, rowsPerGroup)
		rows, err := s.queryRows(ctx, s.reader, clauses, inGroup.params...)
		if err != nil {
			return nil, err
		}
		if len(rows) > 0 { // They may have moved on since they were counted.
			groups = append(groups, Group{Count: max(key.count, len(rows)), Rows: rows})
		}
	}
	return groups, nil
}

const dismissExecutions = `UPDATE executions SET dismissed_end = finished_at `

// Dismiss notes that a person has seen how an execution has ended.
func (s *Store) Dismiss(ctx context.Context, id string) error {
	return exec(ctx, s.writer, dismissExecutions+`WHERE id = $1 AND finished_at IS NOT NULL`, text(id))
}

// DismissNight dismisses a night, and its tasks that have ended.
func (s *Store) DismissNight(ctx context.Context, id string) error {
	return exec(ctx, s.writer, dismissExecutions+`WHERE (id = $1 OR night = $1) AND finished_at IS NOT NULL`, text(id))
}

// DismissFailures dismisses those failures of a workflow that [Store.FailureGroups] would count, up to a time.
func (s *Store) DismissFailures(ctx context.Context, scope execution.Scope, workflow string, until time.Time) error {
	c := failuresIn(scope)
	c.addIf(true, "workflow =", text(workflow))
	c.addIf(true, "finished_at <=", until.UnixMilli())
	return exec(ctx, s.writer, dismissExecutions+c.where(), c.params...)
}

// SetPullRequest notes the URL of a pull request that has been opened for an execution's branch.
func (s *Store) SetPullRequest(ctx context.Context, id, url string) error {
	return exec(ctx, s.writer, `UPDATE executions SET pull_request = $2 WHERE id = $1`, id, text(url))
}
