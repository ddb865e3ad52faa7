// Package registry keeps the workflows that a server has in service: those of its folder and
// those from the API, each in its last good version. It finds the trigger for a request, and
// fires the schedules.
package registry

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// lookEvery is how often the folder and the database are looked at for changes.
const lookEvery = 400 * time.Millisecond

// Config is what a registry is made of.
type Config struct {
	// Folder is the absolute path of a folder of workflows, or empty. No step can change it.
	Folder string
	// TrustedLoader loads the operator's workflows, and RestrictedLoader those of authors.
	TrustedLoader, RestrictedLoader *definition.Loader

	Store       *store.Store
	Definitions *definition.Archive
	Executions  *service.Service
	Redactor    *secret.Redactor
	Log         *slog.Logger
}

// Registry is safe for concurrent use.
type Registry struct {
	trustedLoader, restrictedLoader *definition.Loader

	store       *store.Store
	definitions *definition.Archive
	executions  *service.Service
	redactor    *secret.Redactor
	log         *slog.Logger

	current atomic.Pointer[lineup]

	mu      sync.Mutex // held while the following change
	folder  folder
	stored  map[string]*draft
	entries map[string]Entry
}

// lineup is the roster at one moment. It never changes.
type lineup struct {
	entries []Entry // by id
	routes  []*Route
}

// Entry is how one workflow stands.
type Entry struct {
	// Latest is the newest version, and Problems is what is wrong with that.
	Latest   *Workflow
	Problems workflow.Problems
	// Serving is the last good version, or nil if there has been none.
	Serving *Workflow
}

func (e Entry) active() bool { return e.Serving != nil && e.Latest.Active }

// State returns active, inactive, broken, or stale if an older version is in service.
func (e Entry) State() string {
	switch {
	case !e.Latest.Active:
		return "inactive"
	case e.Serving == nil:
		return "broken"
	case e.Serving != e.Latest:
		return "stale"
	}
	return "active"
}

// New loads the workflows of the database and of the folder. A workflow that is broken is logged, and
// is no error.
func New(ctx context.Context, c Config) (*Registry, error) {
	r := &Registry{
		trustedLoader:    c.TrustedLoader,
		restrictedLoader: c.RestrictedLoader,
		store:            c.Store,
		definitions:      c.Definitions,
		executions:       c.Executions,
		redactor:         c.Redactor,
		log:              c.Log,
		folder:           folder{dir: c.Folder},
	}
	if _, err := r.folder.look(); err != nil {
		return nil, err
	} else if _, err := r.lookAtStore(ctx); err != nil {
		return nil, err
	}
	r.rebuild(ctx)
	return r, nil
}

// Run follows changes and fires the schedules, until ctx ends.
func (r *Registry) Run(ctx context.Context) {
	var clock sync.WaitGroup
	defer clock.Wait()
	clock.Go(func() { r.keepTime(ctx) })
	var said [2]string
	for ticks := time.Tick(lookEvery); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-ticks:
			for i, err := range r.look(ctx) {
				if err == nil {
					said[i] = ""
				} else if said[i] != err.Error() && ctx.Err() == nil {
					said[i] = err.Error()
					r.log.Warn("the workflows stay as they are", "error", err)
				}
			}
		}
	}
}

// look returns the errors of the folder and of the database.
func (r *Registry) look(ctx context.Context) [2]error {
	r.mu.Lock()
	defer r.mu.Unlock()
	edited, folderErr := r.folder.look()
	replaced, storeErr := r.lookAtStore(ctx)
	if edited || replaced || storeErr == nil && slices.ContainsFunc(r.List(), func(e Entry) bool { return e.Latest.unchecked != nil }) {
		r.rebuild(ctx)
	}
	return [2]error{folderErr, storeErr}
}

// drafts returns the newest text of each workflow. The folder's have the better claim to an id.
func (r *Registry) drafts() map[string]*draft {
	drafts := map[string]*draft{}
	maps.Copy(drafts, r.stored)
	maps.Copy(drafts, r.folder.drafts)
	return drafts
}

// rebuild loads what may have changed, and puts it into service.
func (r *Registry) rebuild(ctx context.Context) {
	drafts := r.drafts()
	next := &lineup{}
	for id, d := range drafts {
		e := r.entries[id]
		if e.Latest == nil || e.Latest.draft != d || e.Latest.callsOthers {
			if loaded := r.load(ctx, d, drafts); e.Latest == nil || !loaded.same(e.Latest) {
				e.Latest = loaded
			}
		}
		next.entries = append(next.entries, e)
	}
	// An address stays with the workflow that has it.
	claim := func(e Entry) int {
		switch {
		case e.Serving == nil:
			return 2
		case e.Serving != e.Latest && !e.Latest.problems.Fatal():
			return 1
		}
		return 0
	}
	slices.SortFunc(next.entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(claim(a), claim(b)), cmp.Compare(a.Latest.ID, b.Latest.ID))
	})
	was := r.entries
	r.entries = map[string]Entry{}
	for i, e := range next.entries {
		if e.Problems = slices.Concat(e.Latest.problems, clashes(e.Latest, next.routes)); !e.Problems.Fatal() {
			e.Serving = e.Latest
		} else if e.active() && clashes(e.Serving, next.routes) != nil {
			e.Serving = nil
		}
		if e.active() {
			next.routes = append(next.routes, e.Serving.Routes...)
		}
		next.entries[i], r.entries[e.Latest.ID] = e, e
	}
	slices.SortFunc(next.entries, func(a, b Entry) int { return cmp.Compare(a.Latest.ID, b.Latest.ID) })
	slices.SortStableFunc(next.routes, bySpecificity)
	r.current.Store(next)

	for _, e := range next.entries {
		if old := was[e.Latest.ID]; old.Latest != e.Latest || old.Serving != e.Serving {
			r.announce(ctx, e)
		}
	}
	for id := range was {
		if drafts[id] == nil {
			r.log.Info("a workflow has been removed", "workflow", id)
		}
	}
}

func (r *Registry) announce(ctx context.Context, e Entry) {
	log := r.log.With("workflow", e.Latest.ID)
	if e.Latest.File != "" {
		log = log.With("file", e.Latest.File)
	}
	if e.Latest.unchecked != nil {
		log = log.With("error", e.Latest.unchecked)
	}
	for _, p := range r.Problems(ctx, e) {
		if p.Warning {
			log.Warn("a workflow has a problem", "problem", p.String())
		} else {
			log.Error("a workflow is broken", "problem", p.String())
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

// Problems returns those of an entry, and a warning for each endpoint that lacks its credential.
func (r *Registry) Problems(ctx context.Context, e Entry) workflow.Problems {
	problems := slices.Clone(e.Problems)
	for _, route := range e.Latest.Routes {
		if err := route.Ready(r.Credential(ctx, route)); err != nil {
			problems.Warnf(route.Node.Name, "credentials", "every request will be refused: %v", err)
		}
	}
	return problems
}

// List returns every workflow, by id.
func (r *Registry) List() []Entry { return r.current.Load().entries }

// Get returns one workflow.
func (r *Registry) Get(id string) (Entry, error) {
	entries := r.List()
	if i, found := slices.BinarySearchFunc(entries, id, func(e Entry, id string) int { return cmp.Compare(e.Latest.ID, id) }); found {
		return entries[i], nil
	}
	return Entry{}, NotFound(id)
}
