package store

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// NeedsMeasuring reports whether an execution has ended and its folder has not been measured since.
// It fails with [ErrNotFound] if there is no such execution.
func (s *Store) NeedsMeasuring(ctx context.Context, id string) (bool, error) {
	const query = `SELECT finished_at IS NOT NULL AND disk_bytes IS NULL FROM executions WHERE id = $1`
	return queryOne(ctx, s.reader, oneColumn[bool], query, text(id))
}

// SetDiskBytes notes the size of an execution's folder.
func (s *Store) SetDiskBytes(ctx context.Context, id string, bytes int64) error {
	return exec(ctx, s.writer, `UPDATE executions SET disk_bytes = $2 WHERE id = $1`, id, bytes)
}

// Prune deletes the executions that ended before a time, and then the oldest of those that have
// ended until the rest take up no more than maxBytes. It spares the tasks of a night that has not
// ended. It returns their ids, even if it fails midway.
func (s *Store) Prune(ctx context.Context, before time.Time, maxBytes int64) (deleted []string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("delete old executions: %w", err)
		}
	}()
	expired, err := queryAll(ctx, s.reader, oneColumn[string], `
		SELECT id FROM (
			SELECT id, night, finished_at, SUM(bytes + COALESCE(disk_bytes, 0)) OVER (ORDER BY finished_at DESC, id DESC) AS with_newer
			FROM executions WHERE finished_at IS NOT NULL
		) ended WHERE (finished_at < $1 OR with_newer > $2)
			AND NOT EXISTS (SELECT 1 FROM executions n WHERE n.id = ended.night AND n.finished_at IS NULL)`, before.UnixMilli(), maxBytes)
	if err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(expired, batchSize) {
		var gone []string
		err := s.Write(ctx, func(tx Tx) (err error) {
			gone, err = tx.deleteEnded(ctx, batch)
			return err
		})
		if err != nil {
			return deleted, err
		}
		deleted = append(deleted, gone...)
	}
	return deleted, s.deleteUnusedDefinitions(ctx)
}

// deleteEnded deletes executions with all that belongs to them, and returns their ids. It spares
// those that have been resumed since they were chosen.
func (tx Tx) deleteEnded(ctx context.Context, ids []string) ([]string, error) {
	var chosen params
	statement := `DELETE FROM executions WHERE id IN ` + chosen.list(ids) + ` AND finished_at IS NOT NULL RETURNING id`
	deleted, err := queryAll(ctx, tx, oneColumn[string], statement, chosen...)
	if err != nil || len(deleted) == 0 {
		return nil, err
	}
	var gone params
	list := gone.list(deleted)
	for _, table := range []string{"journal", "approvals", "files"} {
		if err := exec(ctx, tx, `DELETE FROM `+table+` WHERE execution IN `+list, gone...); err != nil {
			return nil, err
		}
	}
	return deleted, nil
}
