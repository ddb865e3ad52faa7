package auth_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

func newAuthenticator(t *testing.T, rootSecret string) *auth.Authenticator {
	t.Helper()
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "test.db"), store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return auth.NewAuthenticator(db, rootSecret)
}

func TestATokenIdentifiesItsHolderUntilItIsRevoked(t *testing.T) {
	authenticator := newAuthenticator(t, auth.NewSecret())
	issued, err := authenticator.IssueToken(t.Context(), "ada", "viewer")
	if err != nil {
		t.Fatal(err)
	}
	caller, err := authenticator.Authenticate(t.Context(), issued.Secret)
	if want := (auth.Caller{Name: "ada", Role: auth.Viewer}); err != nil || caller != want {
		t.Errorf("got %v and %v, want %v", caller, err, want)
	}
	if _, err := authenticator.IssueToken(t.Context(), "ada", "admin"); !errors.Is(err, store.ErrExists) {
		t.Errorf("a second token of the same name: got %v, want %v", err, store.ErrExists)
	}
	if err := authenticator.RevokeToken(t.Context(), "ada"); err != nil {
		t.Fatal(err)
	}
	if _, err := authenticator.Authenticate(t.Context(), issued.Secret); !errors.Is(err, auth.ErrUnknownToken) {
		t.Errorf("a revoked token: got %v, want %v", err, auth.ErrUnknownToken)
	}
}

func TestAnEmptyTokenIsNobodysEvenWithoutARootToken(t *testing.T) {
	if _, err := newAuthenticator(t, "").Authenticate(t.Context(), ""); !errors.Is(err, auth.ErrUnknownToken) {
		t.Errorf("got %v, want %v", err, auth.ErrUnknownToken)
	}
}

func TestWrongGuessesDoNotLockOutALongToken(t *testing.T) {
	for _, rootSecret := range []string{"sesame", auth.NewSecret()} {
		authenticator := newAuthenticator(t, rootSecret)
		issued, err := authenticator.IssueToken(t.Context(), "ada", "viewer")
		if err != nil {
			t.Fatal(err)
		}
		for range 20 {
			_, err = authenticator.Authenticate(t.Context(), "barley")
		}
		if limited := errors.Is(err, auth.ErrTooManyGuesses); limited != (rootSecret == "sesame") {
			t.Errorf("with the root token %q, the last guess gave %v", rootSecret, err)
		}
		if _, err := authenticator.Authenticate(t.Context(), issued.Secret); err != nil {
			t.Errorf("with the root token %q, an issued token gave %v", rootSecret, err)
		}
	}
}

func TestATokensNameCannotReachIntoAnotherNamespace(t *testing.T) {
	for _, name := range []string{"", "root", "Ada", "ada~bob", "ada/bob", strings.Repeat("a", 41)} {
		if err := auth.CheckNameAndRole(name, "author"); err == nil {
			t.Errorf("the name %q is allowed", name)
		}
	}
	ada := auth.Caller{Name: "ada", Role: auth.Author}
	for id, want := range map[string]bool{"ada~report": true, "adam~report": false, "ada": false, "report": false} {
		if got := ada.CanSee(id); got != want {
			t.Errorf("CanSee(%q) = %t, want %t", id, got, want)
		}
	}
}
