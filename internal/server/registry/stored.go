package registry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// lookAtStore reports whether the workflows from the API have changed, here or at another server.
func (r *Registry) lookAtStore(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	rows, err := r.store.Workflows(ctx)
	if err != nil {
		return false, err
	}
	drafts := map[string]*draft{}
	for _, row := range rows {
		d := r.stored[row.ID]
		if d == nil || d.stamp != row.Version || d.Active != row.Active {
			text, err := r.store.WorkflowDocument(ctx, row.ID)
			if errors.Is(err, store.ErrNotFound) {
				continue
			} else if err != nil {
				return false, err
			}
			d = &draft{ID: row.ID, Active: row.Active, Updated: row.Updated, stamp: row.Version}
			if text, d.err = r.store.Unseal(text, sealLabel(row.ID)); d.err == nil {
				d.Document, d.err = value.ParseStored(text)
			}
		}
		drafts[row.ID] = d
	}
	changed := !maps.Equal(drafts, r.stored)
	r.stored = drafts
	return changed, nil
}

const idCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

func checkID(id string) error {
	parts := strings.SplitN(id, "~", 2)
	if len(id) > 150 || slices.ContainsFunc(parts, func(part string) bool { return part == "" || strings.Trim(part, idCharacters) != "" }) {
		return invalid("id", errors.New("expected up to 150 letters, digits, - and _, after an author's name and ~ if there is one"))
	}
	return nil
}

// ChooseID returns an id for a document: its own, one made of its name, or else a random one.
func ChooseID(document any) string {
	if list, _ := document.([]any); len(list) == 1 { // as n8n's export:workflow command writes it
		document = list[0]
	}
	o, _ := document.(*value.Object)
	for _, text := range []string{value.Text(o.Get("id")), strings.ToLower(value.Text(o.Get("name")))} {
		if id := strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !strings.ContainsRune(idCharacters, r) }), "-"); id != "" {
			return id[:min(len(id), 100)]
		}
	}
	return digest(auth.NewSecret())
}

// change runs f on the database's workflows as they are now, and puts the outcome into service.
func (r *Registry) change(ctx context.Context, id string, f func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.folder.drafts[id] != nil {
		return fmt.Errorf("workflow %q: %w", id, ErrInFolder)
	}
	catchUp := func() error {
		changed, err := r.lookAtStore(context.WithoutCancel(ctx))
		if changed {
			r.rebuild(context.WithoutCancel(ctx))
		}
		return err
	}
	if err := catchUp(); err != nil {
		return err
	} else if err := f(); err != nil {
		return err
	}
	return catchUp()
}

// Put stores a workflow, with replace in place of any other of its id. One that could not be
// served is [InvalidError], and changes nothing.
func (r *Registry) Put(ctx context.Context, id string, document any, active, replace bool) error {
	if err := checkID(id); err != nil {
		return err
	}
	return r.change(ctx, id, func() error { return r.put(ctx, &draft{ID: id, Document: document, Active: active}, replace) })
}

func (r *Registry) put(ctx context.Context, d *draft, replace bool) error {
	if r.stored[d.ID] == nil && len(r.stored) >= maxWorkflows {
		return invalid("", fmt.Errorf("the server has reached its limit of %d workflows", maxWorkflows))
	}
	drafts := r.drafts()
	drafts[d.ID] = d
	w := r.load(ctx, d, drafts)
	if w.unchecked != nil {
		return w.unchecked
	}
	others := slices.DeleteFunc(slices.Clone(r.current.Load().routes), func(route *Route) bool { return route.Workflow.ID == d.ID })
	if problems := slices.Concat(w.problems, clashes(w, others)); problems.Fatal() {
		return &InvalidError{problems}
	}
	return r.save(ctx, d, replace)
}

func (r *Registry) save(ctx context.Context, d *draft, replace bool) error {
	if d.err != nil { // there is no document to store again
		return invalid("", d.err)
	}
	text, err := r.sealIfSecret(ctx, d.ID, value.JSON(d.Document))
	if err != nil {
		return err
	}
	return r.store.PutWorkflow(ctx, store.Workflow{ID: d.ID, Version: digest(text), Active: d.Active, Updated: time.Now()}, text, replace)
}

// sealIfSecret encrypts a document that holds a secret, since masking that would break the workflow.
func (r *Registry) sealIfSecret(ctx context.Context, id, document string) (string, error) {
	if r.redactor.Find(document) == nil {
		return document, nil
	}
	return r.store.Seal(ctx, document, sealLabel(id))
}

func sealLabel(id string) string { return "workflow\x00" + id }

// Activate switches a workflow's webhooks and schedules on or off.
func (r *Registry) Activate(ctx context.Context, id string, active bool) error {
	return r.change(ctx, id, func() error {
		if r.stored[id] == nil {
			return NotFound(id)
		}
		d := &draft{ID: id, Document: r.stored[id].Document, Active: active, err: r.stored[id].err}
		if active {
			return r.put(ctx, d, true)
		}
		return r.save(ctx, d, true) // even if it has become broken
	})
}

// Delete removes a workflow. Its executions go on.
func (r *Registry) Delete(ctx context.Context, id string) error {
	return r.change(ctx, id, func() error { return r.store.DeleteWorkflow(ctx, id) })
}
