package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/catalog"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxStaged is how many definitions a process keeps ready to run.
const maxStaged = 500

// Session is this process's part in recorded executions. It is safe for concurrent use.
type Session struct {
	*service.Service
	// App is the one that opened the session.
	App    *App
	Store  *store.Store
	Worker *worker.Worker

	mu     sync.Mutex
	apps   map[string]*App    // by their access
	staged map[string]*staged // by hash
}

// Definition is what an execution keeps of its workflow. It is stored as JSON.
type Definition struct {
	catalog.Snapshot
	// File is the path of the workflow itself.
	File       string   `json:"file"`
	Pinned     bool     `json:"pinned,omitempty"`
	Restricted bool     `json:"restricted,omitempty"`
	Mounts     []string `json:"mounts,omitempty"`
	// Dir is the current folder, for a run by hand to come back to.
	Dir string `json:"dir"`
	// Protected lists further paths that no step may change.
	Protected []string `json:"protected,omitempty"`
	// Own lists its node types that are a Go program's, and Program is the name of that.
	Own     []string `json:"own,omitempty"`
	Program string   `json:"program,omitempty"`
}

type staged struct {
	Definition
	app       *App
	workflows *catalog.Catalog
	plan      *engine.Plan
}

// Secrets returns the process's redactor, after it has learned the credentials that are stored now.
func (a *App) Secrets(ctx context.Context) (*secret.Redactor, error) {
	_, err := a.ReadCredentials(ctx)
	return a.Redactor, err
}

// OpenSession opens the database. The session is closed with the app.
func (a *App) OpenSession() (*Session, error) {
	db, err := a.store()
	if err != nil {
		return nil, err
	}
	s := &Session{App: a, Store: db, apps: map[string]*App{a.access.key(): a}, staged: map[string]*staged{}}
	s.Worker = worker.New(db, a.Home, s.stage)
	s.Service = service.New(db, s.Worker, a.Home, a.Secrets)
	a.closers = append(a.closers, s.Worker.Close)
	return s, nil
}

// AppFor returns the app for workflows that have the given access.
func (s *Session) AppFor(ctx context.Context, access Access) (*App, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.apps[access.key()]; a != nil {
		return a, nil
	}
	a := &App{Home: s.App.Home, access: access, own: s.App.own, store: s.App.store}
	if err := a.build(ctx, nil); err != nil {
		return nil, err
	}
	s.apps[access.key()], s.App.closers = a, append(s.App.closers, a.closers...)
	return a, nil
}

// Request returns what has the worker run a workflow by hand, as a recorded execution.
func (s *Session) Request(ctx context.Context, w *Workflow, input []value.Item) (r worker.Request, err error) {
	r = worker.Request{Workflow: cmp.Or(w.Plan.Workflow().Name, filepath.Base(w.Plan.File)), Mode: "cli", Input: input}
	r.Start, _ = w.Plan.Start()
	r.Definition, err = s.define(ctx, w, nil)
	return r, err
}

// define freezes a workflow, with all those that it leads to.
func (s *Session) define(ctx context.Context, w *Workflow, protected []string) (*store.Definition, error) {
	a := w.app
	d := Definition{
		Snapshot: w.catalog.Snapshot(), File: w.Plan.File, Pinned: w.pinned,
		Restricted: a.access.Restricted, Mounts: a.access.Mounts, Protected: protected,
	}
	d.Own, d.Program = w.ownTypes()
	d.Dir, _ = os.Getwd() // without one, it is resumed wherever the user is
	content, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	frozen := &store.Definition{Hash: fmt.Sprintf("%x", sha256.Sum256(content)), Content: content}
	for _, document := range d.Documents {
		if frozen.KeyID == "" && a.Redactor.Text(document) != document { // redacting it would break it
			key, err := s.Store.SharedKey(ctx)
			if err != nil {
				return nil, fmt.Errorf("store the workflow, which holds a secret: %w", err)
			}
			frozen.KeyID, frozen.Content = key.ID, key.Seal(content, definitionLabel+frozen.Hash)
		}
	}
	s.keep(frozen.Hash, &staged{d, a, w.catalog, w.Plan})
	return frozen, nil
}

const definitionLabel = "definition\x00"

func (s *Session) keep(hash string, ready *staged) {
	for _, path := range ready.Protected {
		ready.app.Sandbox.Protect(path)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.staged) >= maxStaged {
		clear(s.staged)
	}
	s.staged[hash] = ready
}

// Definition reads a stored definition.
func (s *Session) Definition(ctx context.Context, hash string) (d Definition, err error) {
	frozen, err := s.Store.Definition(ctx, hash)
	if err != nil {
		return d, err
	}
	return s.thaw(frozen)
}

func (s *Session) thaw(frozen *store.Definition) (d Definition, err error) {
	content := frozen.Content
	if frozen.KeyID != "" {
		key, err := s.App.Home.Key(false)
		if err == nil {
			content, err = key.Open(content, definitionLabel+frozen.Hash)
		}
		if err != nil {
			return d, fmt.Errorf("the execution's workflow holds a secret, and needs the encryption key that it was stored with: %w", err)
		}
	}
	return d, json.Unmarshal(content, &d)
}

func (s *Session) load(ctx context.Context, frozen *store.Definition) (ready *staged, err error) {
	s.mu.Lock()
	ready = s.staged[frozen.Hash]
	s.mu.Unlock()
	if ready != nil {
		return ready, nil
	}
	if ready = (&staged{}); frozen.Content != nil {
		ready.Definition, err = s.thaw(frozen)
	} else {
		ready.Definition, err = s.Definition(ctx, frozen.Hash)
	}
	if err == nil {
		err = s.CheckTypes(ready.Definition)
	}
	if err == nil {
		ready.app, err = s.AppFor(ctx, Access{ready.Restricted, ready.Mounts})
	}
	if err != nil {
		return nil, err
	}
	ready.workflows = ready.app.newCatalog(ready.Pinned)
	if err := ready.workflows.Restore(ready.Snapshot); err != nil {
		return nil, err
	}
	// The configuration may have changed, or this may be another release.
	root := ready.workflows.Load(ready.File)[0]
	for _, p := range root.Problems {
		if !p.Warning {
			return nil, fmt.Errorf("%s: %s", root.Name, p)
		}
	}
	ready.plan = root.Plan
	s.keep(frozen.Hash, ready)
	return ready, nil
}

// stage is the worker's [worker.Stage].
func (s *Session) stage(ctx context.Context, frozen *store.Definition, start string) (*engine.Plan, engine.Options, error) {
	ready, err := s.load(ctx, frozen)
	if err != nil {
		return nil, engine.Options{Redactor: &secret.Redactor{}}, err
	}
	options := ready.app.Options()
	options.Workflows, options.Evaluator = ready.workflows.Clone(), ready.app.evaluator.Swap(nil)
	if options.Credentials, err = ready.app.ReadCredentials(ctx); err != nil {
		return nil, options, err
	}
	plan, err := ready.plan.From(start)
	return plan, options, err
}
