package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

const (
	// maxConnections is how many connections one process opens, besides the one that listens for the queue.
	maxConnections = 12

	// With this setting, a frozen worker cannot keep a row locked until after its lease has run out.
	idleSetting = "idle_in_transaction_session_timeout"
	idleLimit   = "4s"

	// lockRetryEvery is how often a process asks for the lock on migrations.
	lockRetryEvery = 50 * time.Millisecond
)

func (s *Store) openPostgres(ctx context.Context) error {
	config, err := pgx.ParseConfig(s.location)
	if err != nil {
		return err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	s.pooled, err = isPooler(ctx, config)
	if err != nil {
		return err
	}
	if s.pooled {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // This mode prepares no statement by name.
	} else {
		config.RuntimeParams[idleSetting] = idleLimit
	}
	s.writer = stdlib.OpenDB(*config)
	s.writer.SetMaxOpenConns(maxConnections)
	s.writer.SetMaxIdleConns(maxConnections)
	s.reader = s.writer
	s.dialect = dialect{
		goose:        goose.DialectPostgres,
		versionTable: postgresVersionTable,
		now:          `CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)`,
		secondsAgo:   `now() - INTERVAL '%f seconds'`,
		forUpdate:    ` FOR UPDATE`,
		skipLocked:   ` FOR UPDATE SKIP LOCKED`,
	}
	if s.upToDate(ctx) {
		return nil
	}
	return s.WithMigrationLock(ctx, func() error { return s.migratePostgres(ctx) })
}

// isPooler reports whether a pooler such as PgBouncer stands before the server. Each transaction may
// then get another session, so nothing can be kept in one. A pooler gives itself away by making up the
// process id that it greets a client with.
func isPooler(ctx context.Context, config *pgx.ConnConfig) (bool, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, err
	}
	defer conn.Close(ctx)
	var serverProcess int64
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&serverProcess)
	return serverProcess != int64(conn.PgConn().PID()), fromDriver(err)
}

// lockPostgresMigrations takes a lock that lasts as long as a transaction of its own. It does not wait
// within one, since those who wait could use up a pooler's sessions while the holder needs another.
func (s *Store) lockPostgresMigrations(ctx context.Context) (unlock func(), err error) {
	const tryLock = `SELECT pg_try_advisory_xact_lock(hashtext('nightherd migrations')) FROM set_config('` + idleSetting + `', '0', TRUE)`
	for {
		tx, err := s.writer.BeginTx(ctx, nil)
		if err != nil {
			return nil, fromDriver(err)
		}
		unlock = func() { _ = tx.Rollback() } // The lock also ends with a lost connection.
		isLocked, err := queryOne(ctx, tx, oneColumn[bool], tryLock)
		if isLocked {
			return unlock, nil
		}
		unlock()
		if err != nil {
			return nil, err
		}
		time.Sleep(lockRetryEvery)
	}
}

// CanListen reports whether the database can send notifications. Neither SQLite nor a pooler can.
func (s *Store) CanListen() bool { return s.Shared() && !s.pooled }

// Listener returns a pool for PostgreSQL's notifications, which the caller must close.
func (s *Store) Listener(ctx context.Context) (*pgxpool.Pool, error) {
	return pgxpool.New(ctx, s.location)
}

// limitIdleTime gives a transaction the setting that a session behind a pooler cannot keep.
func (tx Tx) limitIdleTime(ctx context.Context) error {
	if !tx.store.pooled {
		return nil
	}
	return exec(ctx, tx, `SET LOCAL `+idleSetting+` = '`+idleLimit+`'`)
}

// lockName makes other transactions that lock the same name wait for this one.
func (tx Tx) lockName(ctx context.Context, name string) error {
	if !tx.store.Shared() {
		return nil // SQLite has one writer at a time.
	}
	return exec(ctx, tx, `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, text(name))
}
