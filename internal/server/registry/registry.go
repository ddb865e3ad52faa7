// Package registry keeps the workflows that a server has in service, and starts their executions.
//
// A workflow is a file in the server's folder (folder.go), or has come through the API and is in the
// database (stored.go). Whenever its text changes, it is loaded and checked (workflow.go). If the new
// version is broken, the last good one stays in service (rebuild.go).
//
// Every execution that a server starts begins in start.go. For a webhook, package api finds the trigger
// with [Registry.FindRoute] (routes.go), and [Registry.StartFromWebhook] then turns the request into an
// execution. The registry fires the schedules by itself (schedules.go).
package registry

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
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

// refreshEvery is how often the folder and the database are checked for changes.
const refreshEvery = 400 * time.Millisecond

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

// Registry is the workflows of one server. It is safe for concurrent use.
type Registry struct {
	trustedLoader, restrictedLoader *definition.Loader

	store       *store.Store
	definitions *definition.Archive
	executions  *service.Service
	redactor    *secret.Redactor
	log         *slog.Logger

	// current is replaced as a whole, so a request never waits while workflows are being loaded.
	current atomic.Pointer[snapshot]

	// mu is held while the fields below it change, and while a new snapshot is made.
	mu     sync.Mutex
	folder folder
	stored map[string]*draft // by id
	// credentialTypes has the type of each stored credential, by its name. credentialChanges counts the changes to that.
	credentialTypes   map[string]string
	credentialChanges int
}

// snapshot is the registry at one moment. It never changes once it is current.
type snapshot struct {
	// entries are sorted by id.
	entries []Entry
	// routes are those of the active workflows, the most specific first.
	routes []*Route
	// credentialChanges is what the registry had counted when the workflows were checked.
	credentialChanges int
}

// find returns the entry of a workflow, or the zero Entry if there is none.
func (s *snapshot) find(id string) (Entry, bool) {
	i, found := slices.BinarySearchFunc(s.entries, id, func(e Entry, id string) int { return cmp.Compare(e.Latest.ID, id) })
	if !found {
		return Entry{}, false
	}
	return s.entries[i], true
}

// New loads the workflows of the folder and of the database. A broken workflow is logged, and is no error.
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
	r.current.Store(&snapshot{})
	if _, err := r.folder.poll(); err != nil {
		return nil, err
	}
	if _, err := r.pollStore(ctx); err != nil {
		return nil, err
	}
	if _, err := r.pollCredentials(ctx); err != nil {
		return nil, err
	}
	r.rebuild(ctx)
	return r, nil
}

// Run follows changes to the workflows and fires their schedules, until ctx ends.
func (r *Registry) Run(ctx context.Context) {
	var scheduler sync.WaitGroup
	defer scheduler.Wait()
	scheduler.Go(func() { r.runSchedules(ctx) })

	var lastFolderErr, lastStoreErr error
	ticks := time.Tick(refreshEvery)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		folderErr, storeErr := r.refresh(ctx)
		if ctx.Err() != nil {
			return
		}
		r.warnIfNew(folderErr, lastFolderErr)
		r.warnIfNew(storeErr, lastStoreErr)
		lastFolderErr, lastStoreErr = folderErr, storeErr
	}
}

// warnIfNew logs an error unless it repeats the last one, so that an outage does not flood the log.
func (r *Registry) warnIfNew(err, last error) {
	if err != nil && (last == nil || err.Error() != last.Error()) {
		r.log.Warn("the workflows stay as they are", "error", err)
	}
}

// Refresh does at once what [Registry.Run] does at each tick. It goes on even if the caller has left.
func (r *Registry) Refresh(ctx context.Context) error {
	return errors.Join(r.refresh(context.WithoutCancel(ctx)))
}

// refresh puts into service what has changed in the folder and in the database. If one of the two
// cannot be read, its workflows stay as they are, and the changes of the other still count.
func (r *Registry) refresh(ctx context.Context) (folderErr, storeErr error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	folderChanged, folderErr := r.folder.poll()
	storeChanged, storeErr := r.pollStore(ctx)
	credentialsChanged := false
	if storeErr == nil {
		credentialsChanged, storeErr = r.pollCredentials(ctx)
	}
	checkAgain := storeErr == nil && slices.ContainsFunc(r.List(), func(e Entry) bool { return e.Latest.checkErr != nil })
	if folderChanged || storeChanged || credentialsChanged || checkAgain {
		r.rebuild(ctx)
	}
	return folderErr, storeErr
}

// List returns every workflow, sorted by id.
func (r *Registry) List() []Entry { return r.current.Load().entries }

// Get returns one workflow, or the error of [NotFound].
func (r *Registry) Get(id string) (Entry, error) {
	entry, found := r.current.Load().find(id)
	if !found {
		return Entry{}, NotFound(id)
	}
	return entry, nil
}

// Problems returns those of an entry, and a warning for each of its webhooks that lacks its credential now.
func (r *Registry) Problems(ctx context.Context, e Entry) workflow.Problems {
	problems := slices.Clone(e.Problems)
	for _, route := range e.Latest.Routes {
		if err := route.Ready(r.CredentialFinder(ctx, route)); err != nil {
			problems.Warnf(route.Node.Name, "credentials", "every request will be refused: %v", err)
		}
	}
	return problems
}
