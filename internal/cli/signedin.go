package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/change"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/proof/discover"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// checkLogin finds an agent that has no way to its model, before anything is set up or paid for.
// The credentials are the names that --credential gives, by type.
func (r *shippedRun) checkLogin(ctx context.Context, a *agent.Adapter, model string, credentials map[string]string) error {
	if slices.ContainsFunc(a.Credentials(model), func(typ string) bool { return credentials[typ] != "" }) {
		return nil
	}
	err := r.app.Services.Agents.CheckLogin(ctx, a, model)
	if !errors.Is(err, agent.ErrNotSignedIn) {
		return err
	}
	var ways []string
	if a.SignIn != "" {
		ways = append(ways, "sign in with `"+a.SignIn+"`")
	}
	types := a.Credentials(model)
	for _, stored := range r.app.Credentials {
		if slices.Contains(types, stored.Type) {
			ways = append(ways, "give --credential "+stored.Name)
			types = nil
		}
	}
	if len(types) > 0 {
		ways = append(ways, fmt.Sprintf("store a key with `nightherd credentials set NAME --type %s` and give --credential NAME", types[0]))
	}
	return fmt.Errorf("%w; %s", err, strings.Join(ways, ", or "))
}

// checkLogins is for the authors, whose CLIs are given, and for the reviewer, who uses its default model.
func (r *shippedRun) checkLogins(ctx context.Context, authors []string, f agentFlags, credentials map[string]string) error {
	for _, name := range authors {
		if err := r.checkLogin(ctx, agent.Named(name), f.model, credentials); err != nil {
			return err
		}
	}
	if reviewer := agent.Named(f.reviewer); reviewer != nil {
		return r.checkLogin(ctx, reviewer, "", credentials)
	}
	return nil
}

// requireLogins refuses a run whose agents cannot work. A mistake in the command itself is named in
// place of that, since the user would otherwise sign in only to be refused again.
func (r *shippedRun) requireLogins(ctx context.Context, input *value.Object) error {
	if r.loginError == nil {
		return nil
	}
	if !workspace.IsURL(r.repository) {
		if err := r.tryRepository(ctx, node.Args{Object: input}.String("verify")); err != nil {
			return err
		}
	}
	return badInput(r.loginError)
}

// tryRepository fails if no workspace can be made, or if there is no check.
func (r *shippedRun) tryRepository(ctx context.Context, check string) error {
	repository, err := isolation.HostPath(r.repository)
	if err != nil {
		return err
	}
	file, _, err := workspace.ProjectFile(ctx, r.app.Services.Sandbox, workspace.Options{Repository: repository})
	if err != nil || check != "" || file.Path != "" {
		return err
	}
	dir, err := os.MkdirTemp("", "nightherd-try-")
	if err != nil {
		return err
	}
	defer workspace.RemoveAll(dir) //nolint:errcheck // It is in the system's temporary folder.
	copies, err := workspace.Create(ctx, r.app.Services.Sandbox, dir, workspace.Options{Repository: repository}, 1)
	if err != nil {
		return err
	}
	if _, err := change.FindCheck(ctx, copies[0], copies[0].Folder); errors.Is(err, discover.ErrNoCheck) {
		return badInput(fmt.Errorf("%w in this project, so --verify is required. Besides, %w", err, r.loginError))
	}
	return nil
}
