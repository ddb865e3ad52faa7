package store

import (
	"context"
	"database/sql/driver"
)

// maxStatements is how many prepared statements a connection keeps.
const maxStatements = 64

// cachingConnector makes connections that keep their statements, as PostgreSQL's driver does by itself.
// SQLite takes longer to parse most of ours than to run them.
type cachingConnector struct{ driver.Connector }

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.SessionResetter
	driver.Validator
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func (c cachingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &cachingConn{conn.(sqliteConn), map[string]statement{}}, nil
}

// cachingConn is used by one goroutine at a time.
type cachingConn struct {
	sqliteConn
	// idle holds the prepared statements by their text. One whose rows are being read is not in it.
	idle map[string]statement
}

// take returns a statement for the query, which the caller must give back.
func (c *cachingConn) take(ctx context.Context, query string) (statement, error) {
	if s := c.idle[query]; s != nil {
		delete(c.idle, query)
		return s, nil
	}
	s, err := c.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return s.(statement), nil
}

// giveBack keeps a statement for the next use, unless this use has failed. It returns err.
func (c *cachingConn) giveBack(query string, s statement, err error) error {
	if err != nil || c.idle[query] != nil {
		_ = s.Close() // It could only repeat the error.
		return err
	}
	if len(c.idle) == maxStatements {
		c.closeIdle()
	}
	c.idle[query] = s
	return nil
}

func (c *cachingConn) closeIdle() {
	for query, s := range c.idle {
		_ = s.Close() // It has been reset, and so has no error to repeat.
		delete(c.idle, query)
	}
}

func (c *cachingConn) Close() error {
	c.closeIdle()
	return c.sqliteConn.Close()
}

func (c *cachingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	s, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	result, err := s.ExecContext(ctx, args)
	return result, c.giveBack(query, s, err)
}

func (c *cachingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := s.QueryContext(ctx, args)
	if err != nil {
		return nil, c.giveBack(query, s, err)
	}
	return borrowedRows{rows, func(err error) error { return c.giveBack(query, s, err) }}, nil
}

// borrowedRows gives its statement back when it is closed.
type borrowedRows struct {
	driver.Rows
	giveBack func(error) error
}

func (r borrowedRows) Close() error { return r.giveBack(r.Rows.Close()) }
