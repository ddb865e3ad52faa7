package store

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

const (
	// definitionGrace is how long pruning spares a definition that no execution uses.
	definitionGrace = time.Hour
	// definitionRefresh is how long a process relies on a definition that it has stored. It is well
	// within the grace, and saves writing the definition again for each execution.
	definitionRefresh = 10 * time.Minute
)

// Definition is a frozen workflow in its stored form. Package definition makes and reads the content.
type Definition struct {
	Hash string
	// KeyID names the key that sealed the content. It is empty if the content is plain.
	KeyID   string
	Content []byte

	// storedAt is when this process last stored it, in Unix seconds.
	storedAt atomic.Int64
}

// Definition returns a stored definition.
func (s *Store) Definition(ctx context.Context, hash string) (*Definition, error) {
	d := &Definition{Hash: hash}
	row := s.reader.QueryRowContext(ctx, `SELECT key_id, content FROM definitions WHERE hash = $1`, hash)
	if err := row.Scan(&d.KeyID, &d.Content); err != nil {
		return nil, fmt.Errorf("read the execution's workflow: %w", fromDriver(err))
	}
	return d, nil
}

func (d *Definition) needsStoring() bool {
	return time.Since(time.Unix(d.storedAt.Load(), 0)) > definitionRefresh
}

func (tx Tx) putDefinition(ctx context.Context, d *Definition) error {
	return exec(ctx, tx, `
		INSERT INTO definitions (hash, used_at, key_id, content) VALUES ($1, $2, $3, $4)
		ON CONFLICT (hash) DO UPDATE SET used_at = $2`,
		d.Hash, millis(time.Now()), d.KeyID, d.Content)
}

func (s *Store) deleteUnusedDefinitions(ctx context.Context) error {
	return exec(ctx, s.writer, `DELETE FROM definitions WHERE used_at < $1 AND hash NOT IN (SELECT definition FROM executions)`,
		millis(time.Now().Add(-definitionGrace)))
}
