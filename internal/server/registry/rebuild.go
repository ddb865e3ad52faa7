package registry

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// drafts returns the newest text of each workflow, by id. A file hides a stored workflow with the same id.
func (r *Registry) drafts() map[string]*draft {
	drafts := map[string]*draft{}
	maps.Copy(drafts, r.stored)
	maps.Copy(drafts, r.folder.drafts)
	return drafts
}

// rebuild loads the workflows that may have changed, and makes a new snapshot the current one.
// The caller must hold r.mu.
func (r *Registry) rebuild(ctx context.Context) {
	previous := r.current.Load()
	drafts := r.drafts()
	var entries []Entry
	sameCredentials := previous.credentialChanges == r.credentialChanges
	for id, d := range drafts {
		entry, _ := previous.find(id) // A new workflow begins with the zero Entry.
		old := entry.Latest
		if isUnaffected := old != nil && old.draft == d && !old.dependsOnOthers && sameCredentials; !isUnaffected {
			entry.Latest = r.reload(ctx, old, d, drafts)
		}
		entries = append(entries, entry)
	}
	next := putIntoService(entries)
	next.credentialChanges = r.credentialChanges
	r.current.Store(next)
	r.logChanges(ctx, previous, next)
}

// reload returns the version for a draft. That is the old version, which may be nil, if nothing has changed.
func (r *Registry) reload(ctx context.Context, old *Workflow, d *draft, drafts map[string]*draft) *Workflow {
	loaded := r.load(ctx, d, drafts)
	if old != nil && loaded.sameAs(old) {
		return old
	}
	return loaded
}

// putIntoService decides which version of each workflow serves, and hands out the webhook paths.
func putIntoService(entries []Entry) *snapshot {
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(pathPriority(a), pathPriority(b)), compareIDs(a, b))
	})
	var routes []*Route
	for i := range entries {
		entry := &entries[i]
		entry.chooseVersion(routes)
		if entry.triggersOn() {
			routes = append(routes, entry.Serving.Routes...)
		}
	}
	slices.SortFunc(entries, compareIDs)
	slices.SortStableFunc(routes, compareSpecificity)
	return &snapshot{entries: entries, routes: routes}
}

func compareIDs(a, b Entry) int { return cmp.Compare(a.Latest.ID, b.Latest.ID) }

// pathPriority is the order in which workflows get their webhook paths, lowest first. It makes sure that
// a path stays with the workflow that has it.
func pathPriority(e Entry) int {
	const (
		keepsItsVersion = iota
		hasANewVersion
		isNotInService
	)
	switch {
	case e.Serving == nil:
		return isNotInService
	case e.Serving != e.Latest && !e.Latest.problems.Fatal():
		return hasANewVersion
	}
	return keepsItsVersion
}

// chooseVersion puts the newest version into service, unless that is broken or needs a route that is
// taken. The older version then stays, as long as its own routes are free.
func (e *Entry) chooseVersion(taken []*Route) {
	e.Problems = slices.Concat(e.Latest.problems, routeConflicts(e.Latest, taken))
	if !e.Problems.Fatal() {
		e.Serving = e.Latest
		return
	}
	if e.triggersOn() && routeConflicts(e.Serving, taken) != nil {
		e.Serving = nil
	}
}

func (r *Registry) logChanges(ctx context.Context, previous, next *snapshot) {
	for _, entry := range next.entries {
		old, _ := previous.find(entry.Latest.ID)
		if old.Latest != entry.Latest || old.Serving != entry.Serving {
			r.logEntry(ctx, entry)
		}
	}
	for _, old := range previous.entries {
		if _, found := next.find(old.Latest.ID); !found {
			r.log.Info("a workflow has been removed", "workflow", old.Latest.ID)
		}
	}
}

func (r *Registry) logEntry(ctx context.Context, e Entry) {
	log := r.log.With("workflow", e.Latest.ID)
	if e.Latest.File != "" {
		log = log.With("file", e.Latest.File)
	}
	if e.Latest.checkErr != nil {
		log = log.With("error", e.Latest.checkErr)
	}
	for _, problem := range r.Problems(ctx, e) {
		if problem.Warning {
			log.Warn("a workflow has a problem", "problem", problem.String())
		} else {
			log.Error("a workflow is broken", "problem", problem.String())
		}
	}
	switch {
	case e.Serving == nil:
		log.Error("a workflow is not in service")
	case e.Serving != e.Latest:
		log.Warn("the last good version of a workflow stays in service", "version", e.Serving.Version)
	default:
		log.Info("a workflow has been loaded", "version", e.Serving.Version, "active", e.Serving.Active)
	}
}
