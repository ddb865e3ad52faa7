package registry

// This file has the workflows that came through the API or the web page. They are in the database, so
// every server that shares it has them.

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// pollTimeout bounds how long a database that does not answer can hold up changes to the folder.
const pollTimeout = 10 * time.Second

// pollStore reads the stored workflows, and reports whether they have changed, here or at another server.
func (r *Registry) pollStore(ctx context.Context) (changed bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	rows, err := r.store.Workflows(ctx)
	if err != nil {
		return false, err
	}
	drafts := map[string]*draft{}
	for _, row := range rows {
		d, err := r.storedDraft(ctx, row)
		if errors.Is(err, store.ErrNotFound) {
			continue // It has been deleted since it was listed.
		}
		if err != nil {
			return false, err
		}
		drafts[row.ID] = d
	}
	changed = !maps.Equal(drafts, r.stored)
	r.stored = drafts
	return changed, nil
}

// storedDraft returns the draft for a row. It reads the document only if the row has changed.
func (r *Registry) storedDraft(ctx context.Context, row store.Workflow) (*draft, error) {
	if old := r.stored[row.ID]; old != nil && old.revision == row.Version && old.Active == row.Active {
		return old, nil
	}
	text, err := r.store.WorkflowDocument(ctx, row.ID)
	if err != nil {
		return nil, err
	}
	source, err := r.store.WorkflowSource(ctx, row.ID)
	if err != nil {
		return nil, err
	}
	d := &draft{ID: row.ID, Active: row.Active, Updated: row.Updated, revision: row.Version}
	d.Document, d.readErr = r.decodeDocument(row.ID, text)
	d.source, _ = r.store.Unseal(source, sealLabel(row.ID)) // Without it, the document is shown as JSON.
	return d, nil
}

// PutOptions say how a workflow is stored.
type PutOptions struct {
	// Active switches its webhooks and schedules on.
	Active bool
	// Replace lets it take the place of a workflow with the same id. Otherwise that is [store.ErrExists].
	Replace bool
	// Revision, if set, is the [Workflow.Revision] of the one to replace. Any other is [ErrChanged].
	Revision string
	// Source is the text that the document was read from, for [Registry.Text]. It is optional.
	Source string
}

// Put stores a workflow and puts it into service. If it could not be served, the error is an
// [InvalidError] and nothing changes.
func (r *Registry) Put(ctx context.Context, id string, document any, o PutOptions) error {
	if err := checkID(id); err != nil {
		return err
	}
	return r.changeStored(ctx, id, func() error {
		if old := r.stored[id]; o.Revision != "" && (old == nil || old.revision != o.Revision) {
			return fmt.Errorf("workflow %q: %w", id, ErrChanged)
		}
		d := &draft{ID: id, Document: document, Active: o.Active, source: o.Source}
		if err := r.checkServable(ctx, d); err != nil {
			return err
		}
		return r.save(ctx, d, o.Replace)
	})
}

// SetActive switches a stored workflow's webhooks and schedules on or off. A workflow that has become
// broken can be switched off, but not on.
func (r *Registry) SetActive(ctx context.Context, id string, active bool) error {
	return r.changeStored(ctx, id, func() error {
		old := r.stored[id]
		if old == nil {
			return NotFound(id)
		}
		d := &draft{ID: id, Document: old.Document, Active: active, source: old.source, readErr: old.readErr}
		if active {
			if err := r.checkServable(ctx, d); err != nil {
				return err
			}
		}
		return r.save(ctx, d, true)
	})
}

// Delete removes a stored workflow. Its executions go on.
func (r *Registry) Delete(ctx context.Context, id string) error {
	return r.changeStored(ctx, id, func() error { return r.store.DeleteWorkflow(ctx, id) })
}

// changeStored calls a function that changes one stored workflow. The function sees what other servers
// have done until now, and its change is in service by the time that changeStored returns.
func (r *Registry) changeStored(ctx context.Context, id string, change func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.folder.drafts[id] != nil {
		return fmt.Errorf("workflow %q: %w", id, ErrInFolder)
	}
	if err := r.refreshStored(ctx); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	return r.refreshStored(ctx)
}

// refreshStored puts the database's changes into service. It goes on even if the caller has left, since
// a check that is cut short would mark workflows as broken.
func (r *Registry) refreshStored(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	changed, err := r.pollStore(ctx)
	if changed {
		r.rebuild(ctx)
	}
	return err
}

// checkServable returns an [InvalidError] if a draft could not go into service beside the other workflows.
func (r *Registry) checkServable(ctx context.Context, d *draft) error {
	if r.stored[d.ID] == nil && len(r.stored) >= maxWorkflows {
		return invalid("", fmt.Errorf("the server has reached its limit of %d workflows", maxWorkflows))
	}
	drafts := r.drafts()
	drafts[d.ID] = d
	w := r.load(ctx, d, drafts)
	if w.checkErr != nil {
		return w.checkErr
	}
	taken := slices.Clone(r.current.Load().routes)
	taken = slices.DeleteFunc(taken, func(route *Route) bool { return route.Workflow.ID == d.ID })
	problems := slices.Concat(w.problems, routeConflicts(w, taken))
	if problems.Fatal() {
		return &InvalidError{Problems: problems}
	}
	return nil
}

func (r *Registry) save(ctx context.Context, d *draft, replace bool) error {
	if d.readErr != nil {
		return invalid("", d.readErr) // There is no document to store again.
	}
	text, source, err := r.encode(ctx, d)
	if err != nil {
		return err
	}
	row := store.Workflow{ID: d.ID, Version: shortHash(text + source), Active: d.Active, Updated: time.Now()}
	return r.store.PutWorkflow(ctx, row, text, source, replace)
}

// encode returns the texts to store for a draft's document and its source. If they hold a secret they are
// encrypted, since to mask the secret would break the workflow.
func (r *Registry) encode(ctx context.Context, d *draft) (text, source string, err error) {
	text = value.JSON(d.Document)
	if r.redactor.Find(text+d.source) == nil {
		return text, d.source, nil
	}
	text, err = r.store.Seal(ctx, text, sealLabel(d.ID))
	if err != nil {
		return "", "", err
	}
	source, err = r.store.Seal(ctx, d.source, sealLabel(d.ID))
	return text, source, err
}

func (r *Registry) decodeDocument(id, text string) (any, error) {
	text, err := r.store.Unseal(text, sealLabel(id))
	if err != nil {
		return nil, err
	}
	return value.ParseStored(text)
}

// sealLabel ties an encrypted document to its id, so that it cannot be passed off as another workflow.
func sealLabel(id string) string { return "workflow\x00" + id }
