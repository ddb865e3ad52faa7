package cli

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/catalog"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/secret"
	"github.com/nightherd-dev/nightherd/internal/service"
	"github.com/nightherd-dev/nightherd/internal/store"
	"github.com/nightherd-dev/nightherd/internal/worker"
)

// maxStaged is how many definitions a process keeps ready to run.
const maxStaged = 500

// session is this process's part in recorded executions.
type session struct {
	*service.Service
	base   *app
	store  *store.Store
	worker *worker.Worker

	mu     sync.Mutex
	apps   map[string]*app    // by their flags
	staged map[string]*staged // by hash
}

// definition is what an execution keeps of its workflow. It is stored as JSON.
type definition struct {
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
}

type staged struct {
	definition
	app       *app
	workflows *catalog.Catalog
	plan      *engine.Plan
}

// openSession opens the database. The session is closed with the app.
func (a *app) openSession() (*session, error) {
	db, err := a.store()
	if err != nil {
		return nil, err
	}
	s := &session{base: a, store: db, apps: map[string]*app{a.flags.key(): a}, staged: map[string]*staged{}}
	s.worker = worker.New(db, a.home, s.stage)
	s.Service = service.New(db, s.worker, a.home)
	a.closers = append(a.closers, s.worker.Close)
	return s, nil
}

// withSession runs f in a session of its own.
func withSession(ctx context.Context, f func(*session) error) error {
	a, err := newApp(ctx, accessFlags{})
	if err != nil {
		return err
	}
	defer a.close()
	s, err := a.openSession()
	if err != nil {
		return err
	}
	return f(s)
}

// app returns the app for workflows that have the given access.
func (s *session) app(ctx context.Context, flags accessFlags) (*app, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.apps[flags.key()]; a != nil {
		return a, nil
	}
	a := &app{home: s.base.home, flags: flags, store: s.base.store}
	if err := a.build(ctx); err != nil {
		return nil, err
	}
	s.apps[flags.key()], s.base.closers = a, append(s.base.closers, a.close)
	return a, nil
}

// define freezes a plan, with all else that its catalog has loaded. Of d it needs only Pinned
// and Protected. The catalog must be a's, and must not be used afterwards.
func (s *session) define(a *app, workflows *catalog.Catalog, plan *engine.Plan, d definition) (*store.Definition, error) {
	d.Snapshot, d.File, d.Restricted, d.Mounts = workflows.Snapshot(), plan.File, a.flags.restricted, a.flags.mounts
	d.Dir, _ = os.Getwd() // without one, it is resumed wherever the user is
	content, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	frozen := &store.Definition{Hash: fmt.Sprintf("%x", sha256.Sum256(content)), Content: content}
	for _, document := range d.Documents {
		if frozen.KeyID == "" && a.Redactor.Text(document) != document { // redacting it would break it
			key, err := a.home.Key(true)
			if err != nil {
				return nil, err
			}
			frozen.KeyID, frozen.Content = key.ID, key.Seal(content, definitionLabel+frozen.Hash)
		}
	}
	s.keep(frozen.Hash, &staged{d, a, workflows, plan})
	return frozen, nil
}

const definitionLabel = "definition\x00"

func (s *session) keep(hash string, ready *staged) {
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

// definition reads a stored definition.
func (s *session) definition(ctx context.Context, hash string) (d definition, err error) {
	frozen, err := s.store.Definition(ctx, hash)
	if err != nil {
		return d, err
	}
	return s.thaw(frozen)
}

func (s *session) thaw(frozen *store.Definition) (d definition, err error) {
	content := frozen.Content
	if frozen.KeyID != "" {
		key, err := s.base.home.Key(false)
		if err == nil {
			content, err = key.Open(content, definitionLabel+frozen.Hash)
		}
		if err != nil {
			return d, fmt.Errorf("the execution's workflow holds a secret, and needs the encryption key that it was stored with: %w", err)
		}
	}
	return d, json.Unmarshal(content, &d)
}

func (s *session) load(ctx context.Context, frozen *store.Definition) (ready *staged, err error) {
	s.mu.Lock()
	ready = s.staged[frozen.Hash]
	s.mu.Unlock()
	if ready != nil {
		return ready, nil
	}
	if ready = (&staged{}); frozen.Content != nil {
		ready.definition, err = s.thaw(frozen)
	} else {
		ready.definition, err = s.definition(ctx, frozen.Hash)
	}
	if err == nil {
		ready.app, err = s.app(ctx, accessFlags{ready.Restricted, ready.Mounts})
	}
	if err != nil {
		return nil, err
	}
	ready.workflows = ready.app.catalog(ready.Pinned)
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
func (s *session) stage(ctx context.Context, frozen *store.Definition, start string) (*engine.Plan, engine.Options, error) {
	ready, err := s.load(ctx, frozen)
	if err != nil {
		return nil, engine.Options{Redactor: &secret.Redactor{}}, err
	}
	options := ready.app.options()
	options.Workflows = ready.workflows.Clone()
	if options.Credentials, err = ready.app.readCredentials(ctx); err != nil {
		return nil, options, err
	}
	plan, err := ready.plan.From(start)
	return plan, options, err
}
