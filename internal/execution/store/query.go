package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// database is a pool or a transaction.
type database interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// queryEach calls f with each row of a query. The function fields says where in a T each column goes.
func queryEach[T any](ctx context.Context, db database, fields func(*T) []any, f func(T) error, query string, args ...any) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return fromDriver(err)
	}
	defer rows.Close()
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return fromDriver(err)
		}
		if err := f(row); err != nil {
			return err
		}
	}
	return fromDriver(rows.Err())
}

// queryAll returns the rows of a query. With none, the list is empty and not nil.
func queryAll[T any](ctx context.Context, db database, fields func(*T) []any, query string, args ...any) ([]T, error) {
	list := []T{}
	keep := func(row T) error {
		list = append(list, row)
		return nil
	}
	if err := queryEach(ctx, db, fields, keep, query, args...); err != nil {
		return nil, err
	}
	return list, nil
}

// queryOne returns the first row of a query, or [ErrNotFound].
func queryOne[T any](ctx context.Context, db database, fields func(*T) []any, query string, args ...any) (T, error) {
	var none T
	list, err := queryAll(ctx, db, fields, query, args...)
	if err != nil {
		return none, err
	}
	if len(list) == 0 {
		return none, ErrNotFound
	}
	return list[0], nil
}

// oneColumn is the fields function for a query that has a single column.
func oneColumn[T any](v *T) []any { return []any{v} }

// exec runs a statement.
func exec(ctx context.Context, db database, statement string, args ...any) error {
	_, err := db.ExecContext(ctx, statement, args...)
	return fromDriver(err)
}

// mustChange runs a statement, and returns the error unchanged if it has changed no row.
func mustChange(ctx context.Context, db database, unchanged error, statement string, args ...any) error {
	result, err := db.ExecContext(ctx, statement, args...)
	if err != nil {
		return fromDriver(err)
	}
	changed, err := result.RowsAffected()
	if err == nil && changed == 0 {
		return unchanged
	}
	return err
}

// params collects the arguments of a statement while its text is put together.
type params []any

// add appends an argument, and returns its placeholder.
func (p *params) add(arg any) string {
	*p = append(*p, arg)
	return fmt.Sprint("$", len(*p))
}

// list appends each value, and returns their placeholders in brackets, as IN takes them.
func (p *params) list(values []string) string {
	placeholders := make([]string, len(values))
	for i, v := range values {
		placeholders[i] = p.add(v)
	}
	return "(" + strings.Join(placeholders, ", ") + ")"
}

// conditions builds a WHERE clause from the parts that apply. Leaving the others out of the text,
// rather than making them always true, lets the database choose the right index.
type conditions struct {
	params
	parts []string
}

// addIf adds a comparison, such as "day >=", with its argument.
func (c *conditions) addIf(applies bool, comparison string, arg any) {
	if applies {
		c.parts = append(c.parts, comparison+" "+c.add(arg))
	}
}

func (c *conditions) where() string {
	if len(c.parts) == 0 {
		return ""
	}
	return "WHERE " + strings.Join(c.parts, " AND ")
}

// text replaces what PostgreSQL refuses in a string: invalid UTF-8, and the zero byte.
func text(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

// millis returns a time as it is stored: in Unix milliseconds, or NULL for the zero time.
func millis(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMilli(), Valid: !t.IsZero()}
}

// timeColumn scans what [millis] gave.
type timeColumn struct{ into *time.Time }

func (c timeColumn) Scan(column any) error {
	if ms, ok := column.(int64); ok {
		*c.into = time.UnixMilli(ms).UTC()
	}
	return nil
}

// jsonColumn decodes a column of JSON. NULL leaves the target as it is.
type jsonColumn struct{ into any }

func (c jsonColumn) Scan(column any) error {
	var encoded sql.NullString
	if err := encoded.Scan(column); err != nil || !encoded.Valid {
		return err
	}
	return json.Unmarshal([]byte(encoded.String), c.into)
}

// labelsColumn scans labels that have commas between them.
type labelsColumn struct{ into *[]string }

func (c labelsColumn) Scan(column any) error {
	var joined sql.NullString
	err := joined.Scan(column)
	if joined.String != "" {
		*c.into = strings.Split(joined.String, ",")
	}
	return err
}

func joinLabels(labels []string) string { return strings.Join(labels, ",") }
