// Package store is nightherd's database: an SQLite file, or PostgreSQL. One set of statements and
// migrations serves both, and [dialect] holds the few places where they differ.
package store

import (
	"cmp"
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

// DefaultLeaseTime is the default for [Options.LeaseTime].
const DefaultLeaseTime = 10 * time.Second

// The errors that callers branch on. They usually come wrapped in a message that names the id.
var (
	ErrNotFound = errors.New("not found")
	ErrExists   = errors.New("it exists already")
)

// Store is an open database. It is safe for concurrent use.
type Store struct {
	// writer takes every write. On SQLite that is one connection, so code that is inside a
	// transaction must never wait for another write.
	writer *sql.DB
	reader *sql.DB
	// location is the URL of PostgreSQL, or the path of the SQLite file.
	location  string
	dialect   dialect
	leaseTime time.Duration

	keys     KeySource
	knownKey atomic.Pointer[secret.Key]
}

// dialect is the SQL that differs between the two databases.
type dialect struct {
	goose goose.Dialect
	// now is the database's clock, in Unix milliseconds.
	now string
	// secondsAgo formats a number of seconds as a time that River's columns can be compared with.
	secondsAgo string
	// forUpdate locks the rows that a query gives. skipLocked does too, and leaves out those that
	// are locked already. SQLite needs neither, since it has one writer at a time.
	forUpdate, skipLocked string
}

// Options are the settings of a store. All are optional.
type Options struct {
	// Keys gives the encryption key. Without it, nothing can be sealed or unsealed.
	Keys KeySource
	// LeaseTime is how long a lease lasts without being renewed. All processes that share a database
	// must agree on it. The default is [DefaultLeaseTime].
	LeaseTime time.Duration
}

// Open opens a postgres:// URL, or else the SQLite file at a path. It creates or upgrades the tables
// as needed. A database that a newer release has upgraded is refused untouched.
func Open(ctx context.Context, location string, o Options) (*Store, error) {
	s := &Store{location: location, keys: o.Keys, leaseTime: cmp.Or(o.LeaseTime, DefaultLeaseTime)}
	connect, name := s.connectSQLite, location
	if IsURL(location) {
		connect, name = s.connectPostgres, "in PostgreSQL" // The URL may hold a password.
	}
	// The lock covers connecting too, because SQLite's switch to WAL does not wait for another
	// process that is doing the same.
	err := s.WithMigrationLock(ctx, func() error {
		if err := connect(); err != nil {
			return err
		}
		if err := s.migrate(ctx); err != nil {
			return errors.Join(err, s.Close())
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("open the database %s: %w", name, err)
	}
	return s, nil
}

// IsURL reports whether a location is that of PostgreSQL.
func IsURL(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// Shared reports whether other machines may be using the database, which is so for PostgreSQL.
func (s *Store) Shared() bool { return IsURL(s.location) }

// LeaseTime returns how long a lease lasts without being renewed.
func (s *Store) LeaseTime() time.Duration { return s.leaseTime }

// DB returns the pool that writes, for the queue's own tables.
func (s *Store) DB() *sql.DB { return s.writer }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	_, err := queryOne(ctx, s.reader, oneColumn[int], `SELECT 1`)
	return err
}

// Close closes the database.
func (s *Store) Close() error { return errors.Join(s.reader.Close(), s.writer.Close()) }

// WithMigrationLock runs f while no other process is changing the tables.
func (s *Store) WithMigrationLock(ctx context.Context, f func() error) error {
	lock := s.lockSQLiteMigrations
	if s.Shared() {
		lock = s.lockPostgresMigrations
	}
	unlock, err := lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return f()
}

func (s *Store) migrate(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	if s.upToDate(ctx, files) {
		return nil
	}
	provider, err := goose.NewProvider(s.dialect.goose, s.writer, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > known {
		return fmt.Errorf("it has format %d, and this release knows formats up to %d; upgrade nightherd", current, known)
	}
	_, err = provider.Up(ctx)
	return err
}

// upToDate reports whether every migration has been applied. That is so at nearly every start, and
// one query tells it sooner than goose does.
func (s *Store) upToDate(ctx context.Context, files fs.FS) bool {
	known, _ := fs.ReadDir(files, ".") // They are embedded.
	current, err := queryOne(ctx, s.writer, oneColumn[int], `SELECT MAX(version_id) FROM `+goose.DefaultTablename)
	return err == nil && current == len(known)
}

// Tx is a transaction, which [Store.Write] begins and ends.
type Tx struct {
	*sql.Tx
	store *Store
}

// Write runs f in a transaction, which is committed unless f fails. Every other writer may have to
// wait for f, so it must be quick.
func (s *Store) Write(ctx context.Context, f func(Tx) error) error {
	// When a transaction's context ends, its connection is thrown away.
	tx, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // It does nothing after a commit.
	if err := f(Tx{tx, s}); err != nil {
		return err
	}
	return tx.Commit()
}
