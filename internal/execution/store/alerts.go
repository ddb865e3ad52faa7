package store

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

// Unalerted lists the interrupted executions whose error workflow has yet to be started: those of
// workers, and the local ones of one host.
func (s *Store) Unalerted(ctx context.Context, host string) ([]Row, error) {
	const clauses = `WHERE status = 'interrupted' AND alerted_epoch <> epoch AND host IN ('', $1) LIMIT $2`
	return s.queryRows(ctx, s.reader, clauses, host, batchSize)
}

// SetAlerted notes that an interruption has been dealt with. If the execution is resumed and
// interrupted again, that counts as a new one.
func (s *Store) SetAlerted(ctx context.Context, e execution.Execution) error {
	return exec(ctx, s.writer, `UPDATE executions SET alerted_epoch = $2 WHERE id = $1 AND epoch = $2`, e.ID, e.Epoch)
}
