package change

import (
	"context"
	"io"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// refuseSecrets refuses a change that would put a secret into a commit. Masking it would publish
// other files than those that passed the check.
func (p *publisher) refuseSecrets(ctx context.Context, change *workspace.Change, leftOut []string) error {
	redactor := p.call.Redactor
	if redactor.Empty() {
		return nil
	}
	path, err := p.workspace.FindAdded(ctx, change, leftOut, func(content io.Reader) ([]string, error) {
		found, err := redactor.FindInStream(content)
		return slices.DeleteFunc(found, secret.IsOrdinary), err
	})
	if err != nil || path == "" {
		return err
	}
	return guard.Refusef("the change adds a stored secret to %s, so it is not published; it is in %s", path, p.workspace.PatchFile())
}
