package store

import (
	"context"
	"errors"
	"time"
)

// Suspects says which executions may have killed their processes, and so take turns. A turn ends when its
// execution stops, or has made progress and so is no suspect any more.
type Suspects struct {
	// Takeovers is the least that a suspect has.
	Takeovers int
	// Turn is the longest that a turn lasts.
	Turn time.Duration
}

// nextSuspect returns the id of the one whose turn may begin, or fails with [ErrNotFound].
func (s *Store) nextSuspect(ctx context.Context, db database, suspects Suspects) (string, error) {
	// The index is used only if the query repeats its condition.
	const isSuspect = `takeovers > 0 AND takeovers >= $1`
	return queryOne(ctx, db, oneColumn[string], `
		SELECT id FROM executions WHERE `+isSuspect+` AND status = 'waiting' AND NOT EXISTS (
			SELECT 1 FROM executions WHERE `+isSuspect+` AND status IN ('queued', 'running') AND turn_began_at > `+s.dialect.now+` - $2
		) ORDER BY id LIMIT 1`, suspects.Takeovers, suspects.Turn.Milliseconds())
}

// SuspectIsDue reports whether a suspect is waiting, and it is nobody's turn.
func (s *Store) SuspectIsDue(ctx context.Context, suspects Suspects) (bool, error) {
	_, err := s.nextSuspect(ctx, s.reader, suspects)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// BeginSuspectTurn locks and returns the suspect that is due, which the caller must queue. It fails with
// [ErrNotFound] if none is.
func (tx Tx) BeginSuspectTurn(ctx context.Context, suspects Suspects) (Row, error) {
	if err := tx.lockName(ctx, "suspects"); err != nil {
		return Row{}, err
	}
	id, err := tx.store.nextSuspect(ctx, tx, suspects)
	if err != nil {
		return Row{}, err
	}
	// This finds no row if a person has just resumed or cancelled the execution.
	statement := `UPDATE executions SET turn_began_at = ` + tx.store.dialect.now + ` WHERE id = $1 AND status = 'waiting' RETURNING id`
	if _, err := queryOne(ctx, tx, oneColumn[string], statement, id); err != nil {
		return Row{}, err
	}
	return tx.LockRow(ctx, id)
}
