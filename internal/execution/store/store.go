// Package store is nightherd's database: an SQLite file, or PostgreSQL. One set of
// statements and migrations serves both.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is an open database. It is safe for concurrent use.
type Store struct {
	// db takes every write. On SQLite that is one connection, so nothing that has a
	// transaction may wait for another.
	db, read  *sql.DB
	url, path string // of PostgreSQL, or else of SQLite
	// now is the database's clock, and forUpdate locks the rows that a query gives.
	now, forUpdate string

	keys     KeySource
	knownKey atomic.Pointer[secret.Key]
}

// Tx is a transaction, which [Store.Write] begins and ends.
type Tx struct {
	*sql.Tx
	store *Store
}

// Open opens a postgres:// URL, or else the SQLite file at a path, creating or upgrading
// the tables as needed. A database that a newer release has upgraded is refused untouched.
// With nil keys, nothing can be sealed or unsealed.
func Open(ctx context.Context, location string, keys KeySource) (*Store, error) {
	open, name := openSQLite, location
	if IsURL(location) {
		open, name = openPostgres, "in PostgreSQL" // the URL may hold a password
	}
	s, err := open(ctx, location)
	if err != nil {
		return nil, fmt.Errorf("open the database %s: %w", name, err)
	}
	s.keys = keys
	return s, nil
}

// IsURL reports whether a location is that of PostgreSQL.
func IsURL(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// Shared reports whether other machines may be using the database.
func (s *Store) Shared() bool { return s.url != "" }

// DB returns the pool that writes, for the queue's own tables.
func (s *Store) DB() *sql.DB { return s.db }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	var one int
	return s.read.QueryRowContext(ctx, `SELECT 1`).Scan(&one)
}

// Close closes the database.
func (s *Store) Close() error { return errors.Join(s.read.Close(), s.db.Close()) }

// migrate must have the database to itself.
func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	// Nearly every start finds nothing to do, and one query tells that sooner than goose does.
	var current int
	if known, _ := fs.ReadDir(files, "."); db.QueryRowContext(ctx, `SELECT MAX(version_id) FROM `+goose.DefaultTablename).Scan(&current) == nil && current == len(known) {
		return nil
	}
	provider, err := goose.NewProvider(dialect, db, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	switch current, known, err := provider.GetVersions(ctx); {
	case err != nil || current == known:
		return err
	case current > known:
		return fmt.Errorf("it has format %d, and this release knows formats up to %d; upgrade nightherd", current, known)
	}
	_, err = provider.Up(ctx)
	return err
}

// Write runs f in a transaction, which is committed unless f fails. Every other writer
// may have to wait for f, so it must be quick.
func (s *Store) Write(ctx context.Context, f func(Tx) error) error {
	// When a transaction's context ends, its connection is thrown away.
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it does nothing after a commit
	if err := f(Tx{tx, s}); err != nil {
		return err
	}
	return tx.Commit()
}

// querier is a pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// all returns what scan makes of each row of a query.
func all[T any](ctx context.Context, q querier, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	list := []T{}
	for rows.Next() {
		var v T
		if err := scan(rows, &v); err != nil {
			return nil, err
		}
		list = append(list, v)
	}
	return list, rows.Err()
}

func single[T any](rows *sql.Rows, v *T) error { return rows.Scan(v) }

// among returns "($1, $2)" for the values, and them as arguments.
func among(values []string) (string, []any) {
	places, args := make([]string, len(values)), make([]any, len(values))
	for i, v := range values {
		places[i], args[i] = fmt.Sprint("$", i+1), v
	}
	return "(" + strings.Join(places, ", ") + ")", args
}

// text returns s as PostgreSQL will take it.
func text(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

// millis returns a time as a column has it, where the zero time is NULL.
func millis(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMilli(), Valid: !t.IsZero()}
}

// instant scans what millis gave.
type instant struct{ *time.Time }

func (i instant) Scan(column any) error {
	if ms, ok := column.(int64); ok {
		*i.Time = time.UnixMilli(ms).UTC()
	}
	return nil
}
