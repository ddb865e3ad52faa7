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

// connections is how many one process opens at most, besides the one that listens.
const connections = 12

func openPostgres(ctx context.Context, url string) (*Store, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	// A frozen worker must not keep a row locked until after its lease has run out.
	config.RuntimeParams["idle_in_transaction_session_timeout"] = "4s"
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	s := &Store{db: db, read: db, url: url, now: `CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)`, forUpdate: ` FOR UPDATE`}
	if err := s.Alone(ctx, func() error { return migrate(ctx, db, goose.DialectPostgres) }); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

// Alone runs a migration while no other process runs one. On SQLite the caller sees to that.
func (s *Store) Alone(ctx context.Context, f func() error) error {
	if !s.Shared() {
		return f()
	}
	conn, err := pgx.Connect(ctx, s.url)
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx)) // which releases the lock
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock(hashtext('nightherd migrations'))`); err != nil {
		return err
	}
	return f()
}

// Listener returns a pool for PostgreSQL's notifications, which the caller must close.
func (s *Store) Listener(ctx context.Context) (*pgxpool.Pool, error) { return pgxpool.New(ctx, s.url) }

// Lock makes other transactions that lock the same name wait for this one.
func (tx Tx) Lock(ctx context.Context, name string) (err error) {
	if tx.store.Shared() { // SQLite has one writer at a time
		_, err = tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, text(name))
	}
	return err
}

// Unreachable reports whether err says that PostgreSQL could not be reached, or broke off.
func Unreachable(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// These are the classes of lost connections, rolled-back transactions and shutdowns.
		return slices.Contains([]string{"08", "25", "40", "57"}, refusal.Code[:min(2, len(refusal.Code))])
	}
	_, network := errors.AsType[net.Error](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	return network || connecting || pgconn.SafeToRetry(err) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, driver.ErrBadConn)
}
