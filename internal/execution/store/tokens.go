package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// ErrExists is wrapped by the error for a name that is taken.
var ErrExists = errors.New("it exists already")

// Token is what is kept of a token for the API.
type Token struct {
	Name    string    `json:"name"`
	Role    string    `json:"role"`
	Created time.Time `json:"createdAt"`
}

// changeOne runs a statement, and returns none if it changed no row.
func changeOne(ctx context.Context, db interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
}, none error, statement string, args ...any) error {
	result, err := db.ExecContext(ctx, statement, args...)
	if err != nil {
		return err
	}
	if n, err := result.RowsAffected(); err != nil || n > 0 {
		return err
	}
	return none
}

// AddToken stores a token under its hash.
func (s *Store) AddToken(ctx context.Context, t Token, hash string) error {
	return changeOne(ctx, s.db, fmt.Errorf("token %q: %w", t.Name, ErrExists),
		`INSERT INTO tokens (name, role, hash, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, t.Name, t.Role, hash, millis(t.Created))
}

// DeleteToken forgets a token.
func (s *Store) DeleteToken(ctx context.Context, name string) error {
	return changeOne(ctx, s.db, fmt.Errorf("token %q: %w", name, ErrNotFound), `DELETE FROM tokens WHERE name = $1`, text(name))
}

func scanToken(rows *sql.Rows, t *Token) error {
	return rows.Scan(&t.Name, &t.Role, instant{&t.Created})
}

// Tokens lists the tokens by name.
func (s *Store) Tokens(ctx context.Context) ([]Token, error) {
	return all(ctx, s.read, scanToken, `SELECT name, role, created_at FROM tokens ORDER BY name`)
}

// TokenByHash returns the token that has a hash.
func (s *Store) TokenByHash(ctx context.Context, hash string) (Token, error) {
	list, err := all(ctx, s.read, scanToken, `SELECT name, role, created_at FROM tokens WHERE hash = $1`, hash)
	if err != nil {
		return Token{}, err
	} else if len(list) == 0 {
		return Token{}, ErrNotFound
	}
	return list[0], nil
}
