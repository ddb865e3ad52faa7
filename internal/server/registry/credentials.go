package registry

import (
	"context"
	"maps"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// pollCredentials reports whether a credential has been added or deleted. A workflow's problems depend on that.
func (r *Registry) pollCredentials(ctx context.Context) (changed bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	stored, err := r.store.Credentials(ctx)
	if err != nil {
		return false, err
	}
	types := map[string]string{}
	for _, c := range stored {
		types[c.Name] = c.Type
	}
	if maps.Equal(types, r.credentialTypes) {
		return false, nil
	}
	r.credentialTypes = types
	r.credentialChanges++
	return true, nil
}

// OpenKeyTypes lists the types of key for models that a workflow's agents take, and for which it names no
// credential. [StartOptions.Credentials] can choose those. The workflow may be nil.
func (r *Registry) OpenKeyTypes(w *Workflow) []string {
	if w == nil || w.plan == nil || !hasSettings(w.Document) {
		return nil
	}
	var taken []string
	for _, n := range w.plan.Workflow().Nodes {
		if nodeType := r.loader(w.Restricted).Types.Find(n.Type); nodeType != nil && len(n.Credentials) == 0 {
			taken = append(taken, nodeType.Credentials...)
		}
	}
	return slices.DeleteFunc(credential.ModelTypes(), func(keyType string) bool { return !slices.Contains(taken, keyType) })
}

// hasSettings reports whether a document is of a form that can have settings. A bare node is not.
func hasSettings(document any) bool {
	fields, _ := document.(*value.Object)
	return fields.Has("nodes") || fields.Has("steps")
}

// withCredentials returns a version of a workflow whose settings name further credentials, by their type. It
// is for one execution, and is never put into service. It leaves out the types that are not open.
func (r *Registry) withCredentials(ctx context.Context, w *Workflow, chosen map[string]string) (*Workflow, error) {
	var document *value.Object
	for _, keyType := range r.OpenKeyTypes(w) {
		if chosen[keyType] == "" {
			continue
		}
		if document == nil {
			document = w.Document.(*value.Object).Clone()
		}
		value.Path{"settings", "credentials", keyType}.Set(document, chosen[keyType])
	}
	if document == nil {
		return w, nil
	}
	changed := *w.draft
	changed.Document = document

	r.mu.Lock()
	defer r.mu.Unlock()
	drafts := r.drafts()
	drafts[w.ID] = &changed
	loaded := r.load(ctx, &changed, drafts)
	if loaded.problems.Fatal() {
		return nil, &InvalidError{Problems: loaded.problems}
	}
	return loaded, nil
}
