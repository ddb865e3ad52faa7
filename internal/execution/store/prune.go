package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

const (
	// storedBytes is about what an execution takes up in the database: its row, its journal and its files.
	storedBytes = `(512 + bytes + (SELECT COALESCE(SUM(length(content)), 0) FROM files WHERE execution = executions.id))`

	// leastShare says what part of the limit is always left to the executions that have ended. Otherwise
	// one large checkout would wipe out everyone's results.
	leastShare = 10
	// maxPrunePasses bounds how often the sizes are estimated again, after a pass has deleted something.
	maxPrunePasses = 5
)

// FolderState is what pruning must know of the execution that a folder belongs to.
type FolderState struct {
	ID     string
	Status execution.Status
	// DiskBytes is the folder's size, or -1 if it has not been measured since the execution ended.
	DiskBytes int64
}

// FolderStates returns the state of each of the executions that exists, by its id. The ids must be valid UTF-8.
func (s *Store) FolderStates(ctx context.Context, ids []string) (map[string]FolderState, error) {
	states := map[string]FolderState{}
	fields := func(f *FolderState) []any { return []any{&f.ID, &f.Status, &f.DiskBytes} }
	keep := func(f FolderState) error {
		states[f.ID] = f
		return nil
	}
	for batch := range slices.Chunk(ids, batchSize) {
		var p params
		query := `SELECT id, status, COALESCE(disk_bytes, -1) FROM executions WHERE id IN ` + p.list(batch)
		if err := queryEach(ctx, s.reader, fields, keep, query, p...); err != nil {
			return nil, fmt.Errorf("read the executions: %w", err)
		}
	}
	return states, nil
}

// SetDiskBytes notes the size of the folder of an execution that has ended.
func (s *Store) SetDiskBytes(ctx context.Context, id string, bytes int64) error {
	return exec(ctx, s.writer, `UPDATE executions SET disk_bytes = $2 WHERE id = $1 AND finished_at IS NOT NULL`, id, bytes)
}

// Written returns about how many bytes this process has added to the database.
func (s *Store) Written() int64 { return s.written.Load() }

// Pruning says which of the executions that have ended are to be deleted.
type Pruning struct {
	// Before is the time before which an execution must have ended to be too old.
	Before time.Time
	// MaxBytes is the limit for the database and the state folder together. Of that, OtherBytes is
	// taken by files that belong neither to the database nor to an execution that has ended.
	MaxBytes, OtherBytes int64
	// Deleted is told of each execution that has been deleted, so that it can remove the folder.
	Deleted func(id string)
}

// Prune deletes the executions that are too old, and then the oldest until the rest fit. It spares
// what has not ended, and the tasks of a night that has not ended.
func (s *Store) Prune(ctx context.Context, p Pruning) error {
	hasDeleted := false
	for range maxPrunePasses {
		expired, err := s.expired(ctx, p)
		if err == nil {
			err = s.deleteInBatches(ctx, expired, p.Deleted)
		}
		if err != nil {
			return fmt.Errorf("delete old executions: %w", err)
		}
		if len(expired) == 0 {
			break
		}
		hasDeleted = true
	}
	err := s.deleteUnusedDefinitions(ctx)
	if hasDeleted && !s.Shared() {
		err = errors.Join(err, s.shrinkFile(ctx))
	}
	return err
}

// expired lists the executions to delete, oldest first. One that is too large by itself goes, and
// pushes out no others.
func (s *Store) expired(ctx context.Context, p Pruning) ([]string, error) {
	scale, unfinished, err := s.estimateSizes(ctx)
	if err != nil {
		return nil, err
	}
	room := max(p.MaxBytes-p.OtherBytes-unfinished, p.MaxBytes/leastShare)
	return queryAll(ctx, s.reader, oneColumn[string], `
		WITH sized AS MATERIALIZED (
			SELECT id, night, finished_at, CAST(`+storedBytes+` * CAST($3 AS REAL) AS BIGINT) + COALESCE(disk_bytes, 0) AS size
			FROM executions WHERE finished_at IS NOT NULL
		), ended AS (
			SELECT *, SUM(CASE WHEN size > $2 THEN 0 ELSE size END) OVER (ORDER BY finished_at DESC, id DESC) AS with_newer FROM sized
		)
		SELECT id FROM ended WHERE (finished_at < $1 OR size > $2 OR with_newer > $2)
			AND NOT EXISTS (SELECT 1 FROM executions n WHERE n.id = ended.night AND n.finished_at IS NULL)
		ORDER BY finished_at, id`, p.Before.UnixMilli(), room, scale)
}

// estimateSizes returns the factor from [storedBytes] to real bytes, and the real bytes of the executions
// that have not ended. All that SQLite's file holds is shared out among the executions. PostgreSQL's files
// are no guide, since they do not shrink when rows are deleted.
func (s *Store) estimateSizes(ctx context.Context) (scale float64, unfinished int64, err error) {
	type sums struct{ all, unfinished float64 }
	fields := func(s *sums) []any { return []any{&s.all, &s.unfinished} }
	stored, err := queryOne(ctx, s.reader, fields, `
		SELECT COALESCE(SUM(size), 0), COALESCE(SUM(size) FILTER (WHERE finished_at IS NULL), 0)
		FROM (SELECT finished_at, `+storedBytes+` AS size FROM executions) sized`)
	if err != nil || s.Shared() || stored.all == 0 {
		return 1, int64(stored.unfinished), err
	}
	pages, err := s.countPages(ctx)
	scale = float64(pages.usedBytes()) / stored.all
	return scale, int64(stored.unfinished * scale), err
}

// deleteInBatches begins with a single execution. On a full disk, each batch then makes the room that
// the next and larger one needs.
func (s *Store) deleteInBatches(ctx context.Context, ids []string, onDeleted func(id string)) error {
	for size := 1; len(ids) > 0; size = min(2*size, batchSize, len(ids)) {
		var deleted []string
		err := s.Write(ctx, func(tx Tx) (err error) {
			deleted, err = tx.deleteEnded(ctx, ids[:size])
			return err
		})
		if err != nil {
			return err
		}
		for _, id := range deleted {
			onDeleted(id)
		}
		if !s.Shared() {
			_ = s.releaseFreePages(ctx) // This is done again at the end, which reports a failure.
		}
		ids = ids[size:]
	}
	return nil
}

// deleteEnded deletes executions with all that belongs to them, and returns their ids. It spares
// those that have been resumed since they were chosen.
func (tx Tx) deleteEnded(ctx context.Context, ids []string) ([]string, error) {
	defer tx.spareFreedPages(ctx)()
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
