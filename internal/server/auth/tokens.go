package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/suggest"
)

const (
	// rootName is the name under which the holder of the server's own token appears.
	rootName = "root"

	maxNameLength  = 40
	nameCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-_"
)

// ErrUnknownToken is the error for a token that was never issued, or has been revoked.
var ErrUnknownToken = errors.New("the token is missing, wrong or revoked")

// Token describes a token, without its secret. Its JSON form is documented.
type Token struct {
	Name    string    `json:"name"`
	Role    string    `json:"role"`
	Created time.Time `json:"createdAt"`
}

// Issued is a new token with its secret. Only a hash is stored, so the secret cannot be shown again.
type Issued struct {
	Token
	Secret string `json:"token"`
}

// NewSecret returns the secret for a token. It is random enough that a fast hash protects it.
func NewSecret() string { return "nh_" + rand.Text() }

func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// CheckNameAndRole refuses a name or a role that no token can have.
func CheckNameAndRole(name, role string) error {
	wellFormed := name != "" && len(name) <= maxNameLength && strings.Trim(name, nameCharacters) == ""
	if !wellFormed || name == rootName {
		return fmt.Errorf("a token's name is up to %d small letters, digits, - and _, and not %q", maxNameLength, rootName)
	}
	if !slices.Contains(Roles(), role) {
		return fmt.Errorf("there is no role %q%s", role, suggest.Hint(role, Roles()))
	}
	return nil
}

// Authenticator issues tokens, and says who holds one. It is safe for concurrent use.
type Authenticator struct {
	store      *store.Store
	rootSecret string
	guesses    guessLimiter
}

// NewAuthenticator returns an authenticator for the tokens in a database. The root secret is the
// server's own token, which is an admin's and is not stored. It is empty outside a server.
func NewAuthenticator(db *store.Store, rootSecret string) *Authenticator {
	return &Authenticator{store: db, rootSecret: rootSecret}
}

// RootSecret returns the server's own token.
func (a *Authenticator) RootSecret() string { return a.rootSecret }

// IssueToken makes a token and stores its hash.
func (a *Authenticator) IssueToken(ctx context.Context, name, role string) (Issued, error) {
	if err := CheckNameAndRole(name, role); err != nil {
		return Issued{}, err
	}
	token := Token{Name: name, Role: role, Created: time.Now().UTC().Truncate(time.Millisecond)}
	secret := NewSecret()
	if err := a.store.AddToken(ctx, store.Token(token), hash(secret)); err != nil {
		return Issued{}, err
	}
	return Issued{Token: token, Secret: secret}, nil
}

// Tokens lists the tokens that have been issued, by name.
func (a *Authenticator) Tokens(ctx context.Context) ([]Token, error) {
	rows, err := a.store.Tokens(ctx)
	if err != nil {
		return nil, err
	}
	tokens := make([]Token, len(rows))
	for i, row := range rows {
		tokens[i] = Token(row)
	}
	return tokens, nil
}

// RevokeToken ends a token at once.
func (a *Authenticator) RevokeToken(ctx context.Context, name string) error {
	return a.store.DeleteToken(ctx, name)
}

// Authenticate returns who holds a token that anyone may have sent. It fails with [ErrUnknownToken]
// or [ErrTooManyGuesses].
//
// Only a short root token of the operator's choosing can be guessed. So only short tokens count as
// guesses, and nobody can lock out the holder of a long one.
func (a *Authenticator) Authenticate(ctx context.Context, secret string) (Caller, error) {
	isGuess := secret != "" && len(secret) < SafeLength && len(a.rootSecret) < SafeLength
	if !isGuess {
		return a.Identify(ctx, secret)
	}
	if err := a.guesses.record(a.isRoot(secret)); err != nil {
		return Caller{}, err
	}
	return Caller{Name: rootName, Role: Admin}, nil
}

// Identify is [Authenticator.Authenticate] without the limit on guesses. It is for checking again a
// token that has been accepted before, such as that of a session.
func (a *Authenticator) Identify(ctx context.Context, secret string) (Caller, error) {
	if secret == "" {
		return Caller{}, ErrUnknownToken
	}
	if a.isRoot(secret) {
		return Caller{Name: rootName, Role: Admin}, nil
	}
	token, err := a.store.TokenByHash(ctx, hash(secret))
	if errors.Is(err, store.ErrNotFound) {
		return Caller{}, ErrUnknownToken
	}
	if err != nil {
		return Caller{}, err
	}
	return Caller{Name: token.Name, Role: Role(token.Role)}, nil
}

// isRoot compares hashes, so that the time it takes tells nothing about the root secret.
func (a *Authenticator) isRoot(secret string) bool { return hash(secret) == hash(a.rootSecret) }
