package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// postgresVersionTable lists the migrations that have been applied. Other programs in the same
// database may use goose too, so it does not have goose's usual name.
const postgresVersionTable = "nightherd_migrations"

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
	if s.upToDate(ctx) {
		return nil
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(s.dialect.goose, s.writer, files,
		goose.WithDisableGlobalRegistry(true), goose.WithTableName(s.dialect.versionTable))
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
func (s *Store) upToDate(ctx context.Context) bool {
	known, _ := migrations.ReadDir("migrations") // They are embedded.
	current, err := queryOne(ctx, s.writer, oneColumn[int], `SELECT MAX(version_id) FROM `+s.dialect.versionTable)
	return err == nil && current == len(known)
}

// migratePostgres is [Store.migrate] for a schema that may have other programs' tables.
func (s *Store) migratePostgres(ctx context.Context) error {
	hasVersions, err := queryOne(ctx, s.writer, oneColumn[bool], `SELECT to_regclass($1) IS NOT NULL`, postgresVersionTable)
	if err == nil && !hasVersions {
		err = s.claimSchema(ctx)
	}
	if err != nil {
		return err
	}
	return s.migrate(ctx)
}

// claimSchema prepares a schema that has no version table of ours. It is new to us, or has a format up to 9.
func (s *Store) claimSchema(ctx context.Context) error {
	isOurs, err := queryOne(ctx, s.writer, oneColumn[bool], `
		SELECT COUNT(*) = 2 FROM pg_attribute WHERE attrelid = to_regclass('credentials') AND attname IN ('key_id', 'sealed')`)
	if err != nil {
		return err
	}
	if isOurs {
		return exec(ctx, s.writer, takeOverVersions)
	}
	taken, err := queryAll(ctx, s.writer, oneColumn[string], `
		SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename = ANY($1) ORDER BY 1`, strings.Fields(tableNames))
	if err != nil || len(taken) == 0 {
		return err
	}
	return errors.New("another program has tables with names that nightherd needs (" + strings.Join(taken, ", ") +
		"); give nightherd a database or a schema of its own")
}

// tableNames lists our tables, and that of the queue's jobs. Another program that uses River would take those.
const tableNames = `approvals charges credentials definitions executions files hold_audiences hold_waiters holds
	journal river_job schedules seen_hashes states tokens web_sessions worker_key workers workflows`

// takeOverVersions moves the versions of formats up to 9 out of goose's usual table. That table stays
// if another program has noted its own versions there.
const takeOverVersions = `DO $$ BEGIN
	CREATE TABLE ` + postgresVersionTable + ` (LIKE goose_db_version INCLUDING ALL);
	INSERT INTO ` + postgresVersionTable + ` (version_id, is_applied, tstamp)
		SELECT version_id, is_applied, tstamp FROM goose_db_version WHERE version_id <= 9 ORDER BY id;
	DELETE FROM goose_db_version WHERE version_id BETWEEN 1 AND 9;
	IF NOT EXISTS (SELECT 1 FROM goose_db_version WHERE version_id > 0) THEN
		DROP TABLE goose_db_version;
	END IF;
END $$`
