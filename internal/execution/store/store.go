// Package store is nightherd's database: an SQLite file, or PostgreSQL. One set of statements and
// migrations serves both, and [dialect] holds the few places where they differ.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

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
	file      sqliteFile
	group     writeGroup
	// largeWrite is held for a turn of [Store.AwaitLargeWrite].
	largeWrite sync.Mutex
	// pooled is set if a pooler stands before PostgreSQL.
	pooled bool

	lastFailedWrite atomic.Pointer[failedWrite]
	written         atomic.Int64

	keys     KeySource
	knownKey atomic.Pointer[secret.Key]
}

// dialect is the SQL that differs between the two databases.
type dialect struct {
	goose        goose.Dialect
	versionTable string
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
	// WasUsed reports whether there are traces of earlier executions. An empty SQLite file is then
	// refused as damaged, and not taken for a new one.
	WasUsed func() bool
}

// Open opens a postgres:// URL, or else the SQLite file at a path. It creates or upgrades the tables
// as needed. A database that a newer release has upgraded is refused untouched.
func Open(ctx context.Context, location string, o Options) (*Store, error) {
	s := &Store{location: location, keys: o.Keys, leaseTime: cmp.Or(o.LeaseTime, DefaultLeaseTime)}
	s.group.turn = make(chan struct{}, 1)
	name := location
	var err error
	if IsURL(location) {
		name = "in PostgreSQL" // The URL may hold a password.
		err = s.openPostgres(ctx)
	} else {
		// The lock covers connecting too, because SQLite's switch to WAL does not wait for another
		// process that is doing the same.
		err = s.WithMigrationLock(ctx, func() error { return s.openSQLite(ctx, o.WasUsed) })
	}
	if err == nil {
		return s, nil
	}
	if s.reader != nil {
		err = errors.Join(err, s.Close())
	}
	return nil, fmt.Errorf("open the database %s: %w", name, err)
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

// Close closes the database.
func (s *Store) Close() error { return errors.Join(s.reader.Close(), s.writer.Close()) }

// Tx is a transaction, which [Store.Write] begins and ends.
type Tx struct {
	*sql.Tx
	store *Store
}

// Write runs f in a transaction, which is committed unless f fails. Every other writer may have to
// wait for f, so it must be quick.
func (s *Store) Write(ctx context.Context, f func(Tx) error) error {
	err := s.transact(ctx, f)
	if Full(err) {
		s.noteFailedWrite(err)
	}
	if err != nil {
		return err
	}
	return s.file.check()
}

// AwaitLargeWrite waits until nobody else in this process is preparing or making a large write. The
// caller must end its turn. One that is stuck behind a full disk or an outage ends by itself, after the
// time of a lease.
func (s *Store) AwaitLargeWrite() (endTurn func()) {
	s.largeWrite.Lock()
	unlock := sync.OnceFunc(s.largeWrite.Unlock)
	expiry := time.AfterFunc(s.leaseTime, unlock)
	return func() {
		expiry.Stop()
		unlock()
	}
}

func (s *Store) transact(ctx context.Context, f func(Tx) error) error {
	// When a transaction's context ends, its connection is thrown away.
	begun, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return fromDriver(err)
	}
	tx := Tx{begun, s}
	defer func() { _ = tx.Rollback() }() // This is for a panic, and otherwise does nothing.
	err = tx.limitIdleTime(ctx)
	if err == nil {
		err = f(tx)
	}
	if err == nil {
		return fromDriver(tx.Commit())
	}
	// The queue's errors do not pass through this package, but a lost connection shows here too.
	if Unreachable(fromDriver(tx.Rollback())) {
		return connectionError{err}
	}
	return err
}
