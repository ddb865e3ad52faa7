package store

import (
	"context"
	"database/sql/driver"
)

// maxStatements is how many prepared statements a connection keeps.
const maxStatements = 64

// reusing makes connections that keep their statements, as PostgreSQL's driver does by itself.
// SQLite takes longer to parse most of ours than to run them.
type reusing struct{ driver.Connector }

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

func (r reusing) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := r.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &reusingConn{conn.(sqliteConn), map[string]statement{}}, nil
}

// reusingConn is used by one goroutine at a time.
type reusingConn struct {
	sqliteConn
	// idle leaves out a statement whose rows are being read.
	idle map[string]statement
}

func (c *reusingConn) take(ctx context.Context, query string) (statement, error) {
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

// giveBack returns the error of the statement's use. One that has failed is not kept.
func (c *reusingConn) giveBack(query string, s statement, err error) error {
	if err != nil || c.idle[query] != nil {
		_ = s.Close() // it could only repeat the error
		return err
	} else if len(c.idle) == maxStatements {
		c.forget()
	}
	c.idle[query] = s
	return nil
}

func (c *reusingConn) forget() {
	for query, s := range c.idle {
		_ = s.Close() // it has been reset, and so has no error to repeat
		delete(c.idle, query)
	}
}

func (c *reusingConn) Close() error {
	c.forget()
	return c.sqliteConn.Close()
}

func (c *reusingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	s, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	result, err := s.ExecContext(ctx, args)
	return result, c.giveBack(query, s, err)
}

func (c *reusingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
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

type borrowedRows struct {
	driver.Rows
	giveBack func(error) error
}

func (r borrowedRows) Close() error { return r.giveBack(r.Rows.Close()) }
