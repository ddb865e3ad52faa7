package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/agent/hold"
)

const selectHolds = `SELECT account, source, fingerprint, kind, problem, opened_at, next_probe_at, probing FROM holds`

func holdFields(h *hold.Hold) []any {
	return []any{
		&h.Name, jsonColumn{&h.Source}, &h.Fingerprint, &h.Kind, &h.Problem,
		timeColumn{&h.Opened}, timeColumn{&h.NextProbe}, &h.Probing,
	}
}

// RunsOnWorkers implements [hold.Store]. Only an execution of a local origin has a host.
func (s *Store) RunsOnWorkers(ctx context.Context, execution string) (bool, error) {
	const query = `SELECT id FROM executions WHERE id = $1 AND host = ''`
	found, err := queryAll(ctx, s.reader, oneColumn[string], query, execution)
	return len(found) > 0, err
}

// Holds implements [hold.Store].
func (s *Store) Holds(ctx context.Context) ([]hold.Hold, error) {
	holds, err := queryAll(ctx, s.reader, holdFields, selectHolds+` ORDER BY account`)
	if err != nil {
		return nil, fmt.Errorf("read the holds: %w", err)
	}
	return holds, nil
}

// changeHold runs a transaction that has an account's hold to itself.
func (s *Store) changeHold(ctx context.Context, account string, change func(tx Tx, account string) error) error {
	account = text(account)
	err := s.Write(ctx, func(tx Tx) error {
		if err := tx.lockName(ctx, "hold "+account); err != nil {
			return err
		}
		return change(tx, account)
	})
	if err != nil {
		return fmt.Errorf("change the hold on %s: %w", account, err)
	}
	return nil
}

// OpenHold implements [hold.Store].
func (s *Store) OpenHold(ctx context.Context, h hold.Hold) error {
	source, err := json.Marshal(h.Source)
	if err != nil {
		return err
	}
	return s.changeHold(ctx, h.Name, func(tx Tx, account string) error {
		return exec(ctx, tx, `
			INSERT INTO holds (account, source, fingerprint, kind, problem, opened_at, next_probe_at, probing)
			VALUES ($1, $2, $3, $4, $5, $6, $7, FALSE)
			ON CONFLICT (account) DO UPDATE SET source = $2, fingerprint = $3, kind = $4, problem = $5, probing = FALSE`,
			account, string(source), h.Fingerprint, h.Kind, text(h.Problem), millis(h.Opened), millis(h.NextProbe))
	})
}

// JoinHold implements [hold.Store].
func (s *Store) JoinHold(ctx context.Context, account string, w hold.Waiter, audience string) (h *hold.Hold, isNews bool, err error) {
	err = s.changeHold(ctx, account, func(tx Tx, account string) error {
		found, err := queryAll(ctx, tx, holdFields, selectHolds+` WHERE account = $1`, account)
		if err != nil || len(found) == 0 {
			return err
		}
		h = &found[0]
		err = exec(ctx, tx, `
			INSERT INTO hold_waiters (account, execution, step, item, probes) VALUES ($1, $2, $3, $4, 0) ON CONFLICT DO NOTHING`,
			account, w.Execution, w.Step, w.Item)
		if err != nil {
			return err
		}
		added, err := queryAll(ctx, tx, oneColumn[string], `
			INSERT INTO hold_audiences (account, audience) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING audience`,
			account, text(audience))
		isNews = len(added) > 0
		return err
	})
	return h, isNews, err
}

// LeaveHold implements [hold.Store].
func (s *Store) LeaveHold(ctx context.Context, account string, w hold.Waiter, probeNow bool) error {
	return s.changeHold(ctx, account, func(tx Tx, account string) error {
		err := exec(ctx, tx, `DELETE FROM hold_waiters WHERE account = $1 AND execution = $2 AND step = $3 AND item = $4`,
			account, w.Execution, w.Step, w.Item)
		if err != nil {
			return err
		}
		err = exec(ctx, tx, `UPDATE holds SET probing = FALSE WHERE account = $1`, account)
		if err != nil || !probeNow {
			return err
		}
		return exec(ctx, tx, `UPDATE holds SET next_probe_at = $2 WHERE account = $1`, account, millis(time.Now()))
	})
}

// ReleaseHold implements [hold.Store]. An execution that is still running may be about to pause for
// the hold, so its next wait is ended too.
func (s *Store) ReleaseHold(ctx context.Context, account string) error {
	return s.changeHold(ctx, account, func(tx Tx, account string) error {
		err := exec(ctx, tx, `
			UPDATE executions SET wake_at = `+s.dialect.now+`
			WHERE status IN ('running', 'waiting') AND id IN (SELECT execution FROM hold_waiters WHERE account = $1)`, account)
		if err != nil {
			return err
		}
		return tx.deleteHold(ctx, account)
	})
}

func (tx Tx) deleteHold(ctx context.Context, account string) error {
	for _, table := range []string{"holds", "hold_waiters", "hold_audiences"} {
		if err := exec(ctx, tx, `DELETE FROM `+table+` WHERE account = $1`, account); err != nil {
			return err
		}
	}
	return nil
}

// ProbeHold implements [hold.Store].
func (s *Store) ProbeHold(ctx context.Context, h hold.Hold, next time.Time) error {
	return s.changeHold(ctx, h.Name, func(tx Tx, account string) error {
		const unchanged = ` WHERE account = $1 AND next_probe_at = $2 AND probing = $3`
		found, err := queryAll(ctx, tx, holdFields, selectHolds+unchanged, account, millis(h.NextProbe), h.Probing)
		if err != nil || len(found) == 0 {
			return err
		}
		execution, waiting, err := tx.nextToProbe(ctx, account, time.Now().Before(h.NextProbe))
		if err != nil {
			return err
		}
		if execution == "" {
			return tx.deleteHold(ctx, account)
		}
		if !waiting { // every waiter is queued or running, and the next review finds how that went
			return nil
		}
		return tx.startProbe(ctx, account, execution, next)
	})
}

// nextToProbe returns one of a hold's executions that has not ended, or "". It prefers one that is waiting.
//
// The executions take turns, since one of them could be refused for a reason of its own. But a probe that comes
// early is for a new secret, and is likely to succeed. The oldest execution makes that one, so the queue keeps its order.
func (tx Tx) nextToProbe(ctx context.Context, account string, early bool) (execution string, waiting bool, _ error) {
	order := `w.probes, e.id`
	if early {
		order = `e.id`
	}
	fields := func(*struct{}) []any { return []any{&execution, &waiting} }
	_, err := queryAll(ctx, tx, fields, `
		SELECT e.id, e.status = 'waiting' FROM hold_waiters w JOIN executions e ON e.id = w.execution
		WHERE w.account = $1 AND e.status IN ('waiting', 'queued', 'running')
		ORDER BY e.status <> 'waiting', `+order+` LIMIT 1`, account)
	return execution, waiting, err
}

func (tx Tx) startProbe(ctx context.Context, account, execution string, next time.Time) error {
	err := exec(ctx, tx, `UPDATE holds SET next_probe_at = $2, probing = TRUE WHERE account = $1`, account, millis(next))
	if err != nil {
		return err
	}
	err = exec(ctx, tx, `UPDATE hold_waiters SET probes = probes + 1 WHERE account = $1 AND execution = $2`, account, execution)
	if err != nil {
		return err
	}
	return tx.MakeDue(ctx, execution)
}
