// Package auth says who is calling a server, and what they may do.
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

// Role is what a token is for.
type Role string

// The roles.
const (
	Admin    Role = "admin"
	Operator Role = "operator"
	Viewer   Role = "viewer"
	// Author is for someone who is not trusted with the host. They have a space of their
	// own, whose workflows run in restricted mode, and see nothing outside it.
	Author Role = "author"
)

// Roles lists their names.
func Roles() []string {
	return []string{string(Admin), string(Operator), string(Viewer), string(Author)}
}

// Action is a kind of request.
type Action int

// The actions.
const (
	Administer Action = iota // credentials and tokens
	Write                    // workflows
	Operate                  // start, cancel, resume, decide
	Read                     // workflows, executions and approvals
	Monitor                  // the server as a whole
)

// Roles lists the roles that may take an action.
func (a Action) Roles() []Role {
	return [...][]Role{
		Administer: {Admin},
		Write:      {Admin, Author},
		Operate:    {Admin, Operator, Author},
		Read:       {Admin, Operator, Viewer, Author},
		Monitor:    {Admin, Operator, Viewer},
	}[a]
}

// Caller is the holder of a token.
type Caller struct {
	Name string
	Role Role
}

// May reports whether the caller's role allows an action.
func (c Caller) May(a Action) bool { return slices.Contains(a.Roles(), c.Role) }

// Space returns how the id of each workflow begins that the caller can see.
func (c Caller) Space() string {
	if c.Role == Author {
		return c.Name + "~"
	}
	return ""
}

// Sees reports whether a workflow and its executions exist for the caller.
func (c Caller) Sees(workflow string) bool { return strings.HasPrefix(workflow, c.Space()) }

// AuthorOf returns the author in whose space a workflow is, if it is in one.
func AuthorOf(workflow string) (name string, found bool) {
	name, _, found = strings.Cut(workflow, "~")
	return name, found
}

// New returns a token. It is random enough that a quick hash protects it.
func New() string { return "nh_" + rand.Text() }

func hash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// rootName is who the holder of a server's own token is.
const rootName = "root"

// Check refuses a name or a role that no token can have.
func Check(name, role string) error {
	if name == "" || len(name) > 40 || name == rootName || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		return fmt.Errorf("a token's name is up to 40 small letters, digits, - and _, and not %q", rootName)
	} else if !slices.Contains(Roles(), role) {
		return fmt.Errorf("there is no role %q%s", role, suggest.Hint(role, Roles()))
	}
	return nil
}

// Issued is a token at the one moment that it is known.
type Issued struct {
	store.Token
	Secret string `json:"token"`
}

// ErrUnknown is the error for a token that was never issued, or has been revoked.
var ErrUnknown = errors.New("the token is missing, wrong or revoked")

// Keeper issues tokens and knows them again.
type Keeper struct {
	*store.Store
	// Root, if set, is the server's own token. It is an admin's, and is not stored.
	Root string

	guesses *guesses // nil unless Root is short
}

// Issue makes a token and stores its hash.
func (k Keeper) Issue(ctx context.Context, name, role string) (Issued, error) {
	if err := Check(name, role); err != nil {
		return Issued{}, err
	}
	issued := Issued{store.Token{Name: name, Role: role, Created: time.Now().UTC().Truncate(time.Millisecond)}, New()}
	return issued, k.AddToken(ctx, issued.Token, hash(issued.Secret))
}

// Identify returns who holds a token. It compares hashes, so its time tells nothing.
func (k Keeper) Identify(ctx context.Context, token string) (Caller, error) {
	if token == "" {
		return Caller{}, ErrUnknown
	} else if hash(token) == hash(k.Root) {
		return Caller{rootName, Admin}, nil
	}
	stored, err := k.TokenByHash(ctx, hash(token))
	if errors.Is(err, store.ErrNotFound) {
		err = ErrUnknown
	}
	return Caller{stored.Name, Role(stored.Role)}, err
}
