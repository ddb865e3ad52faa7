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

const (
	writerOptions = "_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=journal_size_limit(8388608)" +
		"&_pragma=synchronous(FULL)&_pragma=secure_delete(ON)"
	readerOptions = "_pragma=query_only(ON)"
	// newFileOptions lets the file shrink later. For a file that has it already, it would cost a commit.
	newFileOptions = "_pragma=auto_vacuum(INCREMENTAL)&"
)

func (s *Store) openSQLite(ctx context.Context, wasUsed func() bool) (err error) {
	s.file.path = s.location
	if err := s.file.refuseLost(wasUsed); err != nil {
		return err
	}
	if err := createPrivateFile(s.location); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	s.dialect = dialect{
		goose:        goose.DialectSQLite3,
		versionTable: goose.DefaultTablename,
		now:          `CAST(unixepoch('subsec') * 1000 AS BIGINT)`,
		secondsAgo:   `datetime('now', '-%f seconds')`,
	}
	options := writerOptions
	if isEmptyFile(s.location) {
		options = newFileOptions + options
	}
	s.writer, err = s.sqlitePool(1, options, true)
	if err != nil {
		return err
	}
	s.reader, err = s.sqlitePool(4, readerOptions, false)
	if err != nil {
		return err
	}
	if err := s.migrate(ctx); err != nil {
		return err
	}
	s.file.markUsed()
	s.file.opened, err = os.Stat(s.location)
	return err
}

// createPrivateFile makes an empty file for SQLite to fill. One that SQLite made would be readable by all.
func createPrivateFile(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}

func (s *Store) sqlitePool(size int, options string, writes bool) (*sql.DB, error) {
	address := url.URL{Scheme: "file", Path: s.location, RawQuery: "_pragma=busy_timeout(10000)&" + options}
	connector, err := sqlite.NewConnector(address.String())
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(watchingConnector{cachingConnector{connector}, &s.file, writes})
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db, nil
}

func (s *Store) lockSQLiteMigrations(ctx context.Context) (unlock func(), err error) {
	return filelock.Lock(ctx, filepath.Join(filepath.Dir(s.location), "migrate.lock"))
}

// Backup writes a copy of an SQLite database, as it is at one moment, to a new file. In the copy,
// the executions that have not ended are interrupted, since they may go on in the original.
func (s *Store) Backup(ctx context.Context, path string) error {
	if err := createPrivateFile(path); err != nil {
		return err
	}
	if err := exec(ctx, s.writer, `VACUUM INTO $1`, path); err != nil {
		return fmt.Errorf("copy the database: %w", err)
	}
	backup, err := Open(ctx, path, Options{})
	if err != nil {
		return err
	}
	err = exec(ctx, backup.writer, `
		UPDATE executions SET status = 'interrupted', detail = 'this is a backup, and the execution may have gone on after it was made',
			epoch = epoch + 1, alerted_epoch = epoch + 1, job = 0, wake_at = NULL, waiting_for = ''
		WHERE finished_at IS NULL`)
	return errors.Join(err, backup.Close())
}
