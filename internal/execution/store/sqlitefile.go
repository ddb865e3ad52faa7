package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/nightherd-dev/nightherd/internal/config"
)

// walSuffix ends the name of SQLite's write-ahead log, which has the latest commits.
const walSuffix = "-wal"

// sqliteFile notices when the database's file is taken away. SQLite itself would go on committing to
// the file that it has open, which nobody can ever open again.
type sqliteFile struct {
	path string
	// opened is nil for PostgreSQL, and while the file is being set up.
	opened fs.FileInfo
	// gone is never reset, since a new file may get the inode of the old one.
	gone atomic.Bool
}

// check fails with [ErrGone] once the file has been deleted, replaced or emptied.
func (f *sqliteFile) check() error {
	if f.opened == nil {
		return nil
	}
	now, err := os.Stat(f.path)
	if isAnotherFile(f.opened, now, err) || err == nil && now.Size() == 0 {
		f.gone.Store(true)
	}
	if f.gone.Load() {
		return fmt.Errorf("the database %s: %w", f.path, ErrGone)
	}
	return nil
}

// isAnotherFile is given the results of a new look at a file's path.
func isAnotherFile(before, now fs.FileInfo, err error) bool {
	return errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(before, now)
}

// refuseLost fails if the file has been deleted or emptied. SQLite would take it for a new database, and
// delete its write-ahead log. Nobody would learn that the executions are gone.
func (f *sqliteFile) refuseLost(wasUsed func() bool) error {
	const advice = "restore a backup or, to start afresh, delete %s and the files that add -wal, -shm and -used to that name"
	_, markErr := os.Stat(f.path + config.UsedSuffix)
	wal, walErr := os.Stat(f.path + walSuffix)
	hasTraces := markErr == nil || walErr == nil && wal.Size() > 0
	if _, err := os.Stat(f.path); errors.Is(err, fs.ErrNotExist) && hasTraces {
		return fmt.Errorf("the file is missing, although it has been in use; "+advice, f.path)
	}
	if isEmptyFile(f.path) && (hasTraces || wasUsed != nil && wasUsed()) {
		return fmt.Errorf("the file is empty, although executions have been stored before; "+advice, f.path)
	}
	return nil
}

// markUsed leaves the trace that [sqliteFile.refuseLost] looks for.
func (f *sqliteFile) markUsed() {
	_ = createPrivateFile(f.path + config.UsedSuffix) // It is usually there already, and the next start tries again.
}

func isEmptyFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() == 0
}

// watchingConnector makes no connection to a file that is gone, which would create an empty one.
type watchingConnector struct {
	driver.Connector
	file *sqliteFile
	// writes is set for the writer, whose connection is also checked before each use.
	writes bool
}

func (c watchingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	if err := c.file.check(); err != nil {
		return nil, err
	}
	conn, err := c.Connector.Connect(ctx)
	if err != nil || !c.writes {
		return conn, err
	}
	return &watchingConn{cachingConn: conn.(*cachingConn), file: c.file}, nil
}

// watchingConn is the connection that writes.
type watchingConn struct {
	*cachingConn
	file *sqliteFile
	// wal is the write-ahead log, which SQLite keeps for as long as this connection is open.
	wal fs.FileInfo
}

// ResetSession is called before each further use. After a bad connection the pool asks for a new one,
// and so comes to report why there is none.
func (c *watchingConn) ResetSession(ctx context.Context) error {
	wal, err := os.Stat(c.file.path + walSuffix)
	if c.wal == nil {
		c.wal = wal
	}
	if c.wal != nil && isAnotherFile(c.wal, wal, err) {
		c.file.gone.Store(true)
	}
	if c.file.check() != nil {
		return driver.ErrBadConn
	}
	return c.cachingConn.ResetSession(ctx)
}
