package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// ErrGone is wrapped by the error for a database or a state folder that is no longer where it was
// opened. Whatever is written to it then is lost, so the process cannot go on.
var ErrGone = errors.New("it has been deleted or replaced while in use")

// connectionError is the failure of a connection to the database. The same errors come from files and
// from other connections, so they are marked where the driver returns them.
type connectionError struct{ error }

func (e connectionError) Unwrap() error { return e.error }

// fromDriver must be given every error that the database's driver returns, and no other.
func fromDriver(err error) error {
	if err == nil {
		return nil
	}
	_, networkFailed := errors.AsType[net.Error](err)
	brokeOff := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
	wasClosed := errors.Is(err, driver.ErrBadConn) || errors.Is(err, pgconn.ErrConnClosed)
	if networkFailed || brokeOff || wasClosed || pgconn.SafeToRetry(err) {
		return connectionError{err}
	}
	return err
}

// Unreachable reports whether err says that PostgreSQL could not be reached, broke off, or cannot
// serve anyone for now. The same request may then succeed later.
func Unreachable(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// These are the classes of lost connections, of ended and rolled-back transactions, of a server
		// that is out of connections, memory or disk, and of shutdowns.
		class := refusal.Code[:min(2, len(refusal.Code))]
		return slices.Contains([]string{"08", "25", "40", "53", "57"}, class)
	}
	_, connectFailed := errors.AsType[*pgconn.ConnectError](err)
	_, brokeOff := errors.AsType[connectionError](err)
	return connectFailed || brokeOff
}

// Full reports whether err says that a disk is full, be it the database's or this machine's.
func Full(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		const diskFull = "53100"
		return refusal.Code == diskFull
	}
	if refusal, ok := errors.AsType[*sqlite.Error](err); ok {
		return refusal.Code() == sqlite3.SQLITE_FULL || refusal.Code() == sqlite3.SQLITE_IOERR_SHMSIZE
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// OutlastOutage calls f again while the database cannot be reached or its disk is full, for three times
// as long as a lease. A step must not fail or be left in doubt because the database has been restarted.
func (s *Store) OutlastOutage(ctx context.Context, f func(context.Context) error) error {
	const retryEvery = 200 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, 3*s.leaseTime)
	defer cancel()
	for {
		err := f(ctx)
		if !Unreachable(err) && !Full(err) {
			return err
		}
		select {
		case <-time.After(retryEvery):
		case <-ctx.Done():
			return err
		}
	}
}

// execPatiently is [exec] within [Store.OutlastOutage]. The statement must be safe to run twice.
func (s *Store) execPatiently(ctx context.Context, statement string, args ...any) error {
	return s.OutlastOutage(ctx, func(ctx context.Context) error { return exec(ctx, s.writer, statement, args...) })
}

// failedWrite is a write that the database could not take, through no fault of the caller's.
type failedWrite struct {
	err error
	at  time.Time
}

func (s *Store) noteFailedWrite(err error) { s.lastFailedWrite.Store(&failedWrite{err, time.Now()}) }

// Ping fails if the database does not answer, or has just refused a write. A full disk still serves reads.
func (s *Store) Ping(ctx context.Context) error {
	if err := s.file.check(); err != nil {
		return err
	}
	// That is longer than the time between two heartbeats, so a lasting failure is never missed.
	if last := s.lastFailedWrite.Load(); last != nil && time.Since(last.at) < s.leaseTime/3 {
		return last.err
	}
	_, err := queryOne(ctx, s.reader, oneColumn[int], `SELECT 1`)
	return err
}
