package app

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// workflowHost implements [registry.Host].
type workflowHost struct {
	*Session
	mounts, protected []string
}

// Host returns what a server's roster loads its workflows with. No step can change the folder,
// if there is one.
func (s *Session) Host(ctx context.Context, folder string, mounts []string) (registry.Host, error) {
	h := &workflowHost{Session: s, mounts: mounts}
	if folder != "" {
		h.protected = []string{folder}
	}
	_, err := h.appFor(ctx, false) // it checks the mounts
	return h, err
}

func (h *workflowHost) appFor(ctx context.Context, restricted bool) (*App, error) {
	if restricted {
		return h.AppFor(ctx, Access{Restricted: true})
	}
	return h.AppFor(ctx, Access{Mounts: h.mounts})
}

func (h *workflowHost) Credentials(ctx context.Context, restricted bool) (engine.Credentials, error) {
	a, err := h.appFor(ctx, restricted)
	if err != nil {
		return nil, err
	}
	return a.ReadCredentials(ctx)
}

func (h *workflowHost) Freeze(ctx context.Context, source registry.Source) (_ *engine.Plan, _ *store.Definition, problems workflow.Problems, _ error) {
	a, err := h.appFor(ctx, source.Restricted)
	if err == nil {
		_, err = h.App.ReadCredentials(ctx) // for its redactor, which is the server's
	}
	if err != nil {
		return nil, nil, nil, err
	}
	stored, err := a.ReadCredentials(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	for _, path := range h.protected { // also from executions that began before this server did
		a.Sandbox.Protect(path)
	}
	workflows := a.newCatalog(false)
	workflows.Provide(filepath.Dir(source.Path), source.Folder)
	w := a.load(workflows, source.Path).described()
	foreseen := w.checkTaint()
	for i, e := range w.entries {
		found := slices.Clone(e.Problems)
		if !found.Fatal() {
			found = slices.Concat(found, e.Plan.CheckSyntax(ctx, a.Config.Expressions), e.Plan.CheckCredentials(stored))
		}
		// As for a run, the way that was foreseen may not be taken. If it is, the step is refused.
		for _, p := range foreseen[e] {
			p.Warning = true
			found = append(found, p)
		}
		for _, p := range found {
			if p.Warning = p.Warning || e.Optional; i > 0 {
				p = workflow.Problem{Message: filepath.Base(e.Name) + ": " + p.String(), Warning: p.Warning}
			}
			p.Message = a.Redactor.Text(p.Message)
			problems = append(problems, p)
		}
	}
	if problems.Fatal() {
		return nil, nil, problems, nil
	}
	frozen, err := h.define(ctx, w, h.protected)
	return w.Plan, frozen, problems, err
}

func workflowLabel(id string) string { return "workflow\x00" + id }

// Seal encrypts a document that holds a secret, which masking would break.
func (h *workflowHost) Seal(ctx context.Context, id, document string) (string, error) {
	if h.App.Redactor.Find(document) == nil {
		return document, nil
	}
	return h.Store.Seal(ctx, document, workflowLabel(id))
}

func (h *workflowHost) Open(id, stored string) (string, error) {
	return h.Store.Unseal(stored, workflowLabel(id))
}
