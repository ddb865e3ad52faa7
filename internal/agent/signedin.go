package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
)

// ErrNotSignedIn is in the error for a CLI that has no login on this host, or one that has expired for good.
var ErrNotSignedIn = errors.New("is not signed in")

// CheckLogin fails if a sandboxed turn could not use the host's login. It renews one that is about
// to expire, and calls no model, so a key that the vendor has revoked shows only at the first turn.
func (r *Runner) CheckLogin(ctx context.Context, a *Adapter, model string) error {
	x, err := r.chooseAccess(ctx, a, &Request{Model: model, Level: sandbox.Standard})
	switch {
	case err != nil:
		return err
	case x.login == nil && a.apis != nil && !a.startsWithoutLogin && !a.isWrapped():
		return fmt.Errorf("%s %w", a.Title, ErrNotSignedIn)
	case x.login == nil || x.login.helper != nil: // A helper may ask for a password each time.
		return nil
	}
	// A turn waits for a vendor that cannot be reached just now.
	if _, err := x.authorize(ctx); err != nil && !errors.Is(err, egress.ErrSignInUnavailable) {
		return fmt.Errorf("%s %w: %w", a.Title, ErrNotSignedIn, err)
	}
	return nil
}

// isWrapped reports whether the CLI on PATH is a shell script of the user's own, which may bring a
// key or a provider that nightherd cannot see. A package manager's launcher or a shim brings none.
func (a *Adapter) isWrapped() bool {
	path, err := a.Find()
	if err != nil || strings.Contains(path, "/shims/") {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 4<<10)) // What was read is enough.
	return regexp.MustCompile(`^#!.*sh\b`).Match(start) && !strings.Contains(string(start), "basedir=")
}
