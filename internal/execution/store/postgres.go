package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// maxConnections is how many connections one process opens, besides the one that listens for the queue.
const maxConnections = 12

func (s *Store) postgresConfig() (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(s.location)
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	// A frozen worker must not keep a row locked until after its lease has run out.
	config.RuntimeParams["idle_in_transaction_session_timeout"] = "4s"
	return config, nil
}

func (s *Store) connectPostgres() error {
	config, err := s.postgresConfig()
	if err != nil {
		return err
	}
	s.writer = stdlib.OpenDB(*config)
	s.writer.SetMaxOpenConns(maxConnections)
	s.writer.SetMaxIdleConns(maxConnections)
	s.reader = s.writer
	s.dialect = dialect{
		goose:      goose.DialectPostgres,
		now:        `CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)`,
		secondsAgo: `now() - INTERVAL '%f seconds'`,
		forUpdate:  ` FOR UPDATE`,
		skipLocked: ` FOR UPDATE SKIP LOCKED`,
	}
	return nil
}

// lockPostgresMigrations takes a lock that lasts as long as a connection of its own.
func (s *Store) lockPostgresMigrations(ctx context.Context) (unlock func(), err error) {
	config, err := s.postgresConfig()
	if err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	unlock = func() { conn.Close(context.WithoutCancel(ctx)) }
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock(hashtext('nightherd migrations'))`); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// Listener returns a pool for PostgreSQL's notifications, which the caller must close.
func (s *Store) Listener(ctx context.Context) (*pgxpool.Pool, error) {
	return pgxpool.New(ctx, s.location)
}

// lockName makes other transactions that lock the same name wait for this one.
func (tx Tx) lockName(ctx context.Context, name string) error {
	if !tx.store.Shared() {
		return nil // SQLite has one writer at a time.
	}
	return exec(ctx, tx, `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, text(name))
}

// Unreachable reports whether err says that PostgreSQL could not be reached, or broke off.
func Unreachable(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// These are the classes of lost connections, rolled-back transactions and shutdowns.
		class := refusal.Code[:min(2, len(refusal.Code))]
		return slices.Contains([]string{"08", "25", "40", "57"}, class)
	}
	_, networkFailed := errors.AsType[net.Error](err)
	_, connectFailed := errors.AsType[*pgconn.ConnectError](err)
	brokeOff := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, driver.ErrBadConn)
	return networkFailed || connectFailed || brokeOff || pgconn.SafeToRetry(err)
}
