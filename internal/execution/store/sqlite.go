package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"

	"github.com/nightherd-dev/nightherd/internal/filelock"
)

// MigrationLock is the lock file, beside an SQLite database, for changing its tables.
const MigrationLock = "migrate.lock"

func openSQLite(ctx context.Context, path string) (*Store, error) {
	// Neither the switch to WAL nor a migration waits for another process that
	// is doing the same.
	unlock, err := filelock.Lock(ctx, filepath.Join(filepath.Dir(path), MigrationLock))
	if err != nil {
		return nil, err
	}
	defer unlock()
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := os.WriteFile(path, nil, 0o600); err != nil { // SQLite would make it readable by all
			return nil, err
		}
	}
	pool := func(size int, options string) (*sql.DB, error) {
		connector, err := sqlite.NewConnector((&url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(10000)&" + options}).String())
		if err != nil {
			return nil, err
		}
		db := sql.OpenDB(reusing{connector})
		db.SetMaxOpenConns(size)
		db.SetMaxIdleConns(size)
		return db, nil
	}
	s := &Store{path: path, now: `CAST(unixepoch('subsec') * 1000 AS BIGINT)`}
	if s.db, err = pool(1, "_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=secure_delete(ON)"); err != nil {
		return nil, err
	}
	if s.read, err = pool(4, "_pragma=query_only(ON)"); err == nil {
		err = migrate(ctx, s.db, goose.DialectSQLite3)
	}
	if err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	return s, nil
}

// Leave is [Store.Close] for a process that is about to exit. Closing SQLite merges its log into
// the main file, which takes a tenth of a short run, so a small log is left to a later process.
// What is in it has been committed.
func (s *Store) Leave() error {
	if log, err := os.Stat(s.path + "-wal"); !s.Shared() && err == nil && log.Size() < 256<<10 {
		return nil
	}
	return s.Close()
}

// Backup writes a copy of an SQLite database, as it is at one moment, to a new file. In
// that, the executions that have not ended are interrupted.
func (s *Store) Backup(ctx context.Context, path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600) // SQLite fills an empty file
	if err != nil {
		return err
	}
	f.Close()
	if _, err := s.db.ExecContext(ctx, `VACUUM INTO $1`, path); err != nil {
		return fmt.Errorf("copy the database: %w", err)
	}
	copied, err := openSQLite(ctx, path)
	if err != nil {
		return err
	}
	_, err = copied.db.ExecContext(ctx, `
		UPDATE executions SET status = 'interrupted', detail = 'this is a backup, and the execution may have gone on after it was made',
			epoch = epoch + 1, job = 0, wake_at = NULL WHERE finished_at IS NULL`)
	return errors.Join(err, copied.Close())
}
