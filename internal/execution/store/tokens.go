package store

import (
	"context"
	"fmt"
	"time"
)

// Token is what is kept of a token for the API.
type Token struct {
	Name    string    `json:"name"`
	Role    string    `json:"role"`
	Created time.Time `json:"createdAt"`
}

const selectTokens = `SELECT name, role, created_at FROM tokens `

func tokenFields(t *Token) []any { return []any{&t.Name, &t.Role, timeColumn{&t.Created}} }

// AddToken stores a token under its hash.
func (s *Store) AddToken(ctx context.Context, t Token, hash string) error {
	return mustChange(ctx, s.writer, fmt.Errorf("token %q: %w", t.Name, ErrExists),
		`INSERT INTO tokens (name, role, hash, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		t.Name, t.Role, hash, millis(t.Created))
}

// DeleteToken forgets a token.
func (s *Store) DeleteToken(ctx context.Context, name string) error {
	return mustChange(ctx, s.writer, fmt.Errorf("token %q: %w", name, ErrNotFound), `DELETE FROM tokens WHERE name = $1`, text(name))
}

// Tokens lists the tokens by name.
func (s *Store) Tokens(ctx context.Context) ([]Token, error) {
	return queryAll(ctx, s.reader, tokenFields, selectTokens+`ORDER BY name`)
}

// TokenByHash returns the token that has a hash, or [ErrNotFound].
func (s *Store) TokenByHash(ctx context.Context, hash string) (Token, error) {
	return queryOne(ctx, s.reader, tokenFields, selectTokens+`WHERE hash = $1`, hash)
}
