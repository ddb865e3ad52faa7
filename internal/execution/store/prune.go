package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// Unmeasured reports whether an execution has ended and its folder has not been measured
// since. It fails with [ErrNotFound] if there is no such execution.
func (s *Store) Unmeasured(ctx context.Context, id string) (unmeasured bool, err error) {
	err = s.read.QueryRowContext(ctx, `SELECT finished_at IS NOT NULL AND disk_bytes IS NULL FROM executions WHERE id = $1`, text(id)).Scan(&unmeasured)
	if errors.Is(err, sql.ErrNoRows) {
		err = ErrNotFound
	}
	return unmeasured, err
}

// SetDiskBytes notes the size of an execution's folder.
func (s *Store) SetDiskBytes(ctx context.Context, id string, bytes int64) error {
	_, err := s.db.ExecContext(ctx, `UPDATE executions SET disk_bytes = $2 WHERE id = $1`, id, bytes)
	return err
}

// Prune deletes the executions that ended before a time, and then the oldest of those that
// have ended until the rest take up no more than maxBytes. It returns their ids.
func (s *Store) Prune(ctx context.Context, before time.Time, maxBytes int64) (deleted []string, err error) {
	doomed, err := all(ctx, s.read, single[string], `
		SELECT id FROM (
			SELECT id, finished_at, SUM(bytes + COALESCE(disk_bytes, 0)) OVER (ORDER BY finished_at DESC, id DESC) AS with_newer
			FROM executions WHERE finished_at IS NOT NULL
		) ended WHERE finished_at < $1 OR with_newer > $2`, before.UnixMilli(), maxBytes)
	for ; err == nil && len(doomed) > 0; doomed = doomed[min(batch, len(doomed)):] {
		var gone []string
		err = s.Write(ctx, func(tx Tx) (err error) {
			list, args := among(doomed[:min(batch, len(doomed))])
			// One may have been resumed since.
			if gone, err = all(ctx, tx, single[string], `DELETE FROM executions WHERE id IN `+list+` AND finished_at IS NOT NULL RETURNING id`, args...); len(gone) == 0 {
				return err
			}
			list, args = among(gone)
			for _, table := range []string{"journal", "approvals", "files"} {
				if _, err := tx.ExecContext(ctx, `DELETE FROM `+table+` WHERE execution IN `+list, args...); err != nil {
					return err
				}
			}
			return nil
		})
		if err == nil {
			deleted = append(deleted, gone...)
		}
	}
	if err == nil {
		_, err = s.db.ExecContext(ctx, `DELETE FROM definitions WHERE used_at < $1 AND hash NOT IN (SELECT definition FROM executions)`, time.Now().Add(-time.Hour).UnixMilli())
	}
	if err != nil {
		return deleted, fmt.Errorf("delete old executions: %w", err)
	}
	return deleted, nil
}
