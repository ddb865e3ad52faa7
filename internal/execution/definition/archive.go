package definition

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

// maxCached is how many definitions a process keeps ready to run.
const maxCached = 500

// Definition is what an execution keeps of its workflow. It is stored as JSON.
type Definition struct {
	Snapshot
	// File is the path of the workflow itself.
	File       string   `json:"file"`
	Pinned     bool     `json:"pinned,omitempty"`
	Restricted bool     `json:"restricted,omitempty"`
	Mounts     []string `json:"mounts,omitempty"`
	// Dir is the folder that was current, for a local execution to come back to.
	Dir string `json:"dir"`
	// Protected lists further paths that no step may change.
	Protected []string `json:"protected,omitempty"`
	// ProgramTypes lists the node types that are a Go program's own, and Program is the name of that.
	ProgramTypes []string `json:"own,omitempty"`
	Program      string   `json:"program,omitempty"`
}

// Archive freezes workflows, and makes frozen ones ready to run again. It is safe for concurrent use.
type Archive struct {
	store        *store.Store
	loaderFor    func(Access) (*Loader, error)
	programTypes node.Types

	mu     sync.Mutex
	cached map[string]*runnable // by the definition's hash
}

// runnable is a definition that is ready to run.
type runnable struct {
	loader  *Loader
	catalog *catalog
	plan    *engine.Plan
}

// NewArchive returns an archive. The types are those that a Go program has added, if any.
func NewArchive(s *store.Store, loaderFor func(Access) (*Loader, error), programTypes node.Types) *Archive {
	return &Archive{store: s, loaderFor: loaderFor, programTypes: programTypes, cached: map[string]*runnable{}}
}

// Freeze returns the definition of a workflow and of all that it leads to. That is stored along with
// the first execution that uses it.
func (a *Archive) Freeze(ctx context.Context, w *Workflow) (*store.Definition, error) {
	d := Definition{
		Snapshot:     w.catalog.snapshot(),
		File:         w.Plan.File,
		Pinned:       w.source.Pinned,
		Restricted:   w.loader.Access.Restricted,
		Mounts:       w.loader.Access.Mounts,
		Protected:    w.source.Protected,
		ProgramTypes: a.programTypesIn(w),
	}
	if d.ProgramTypes != nil {
		d.Program = ProgramName()
	}
	d.Dir, _ = os.Getwd() // Without one, it is resumed wherever the user is.
	stored, err := a.encode(ctx, d, w.loader.Engine.Redactor)
	if err != nil {
		return nil, err
	}
	a.cache(stored.Hash, &runnable{loader: w.loader, catalog: w.catalog, plan: w.Plan})
	return stored, nil
}

func (a *Archive) encode(ctx context.Context, d Definition, redactor *secret.Redactor) (*store.Definition, error) {
	content, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	stored := &store.Definition{Hash: fmt.Sprintf("%x", sha256.Sum256(content)), Content: content}
	// Masking a secret would break the workflow, so one that holds a secret is encrypted.
	if d.holdsSecret(redactor) {
		key, err := a.store.SharedKey(ctx)
		if err != nil {
			return nil, fmt.Errorf("store the workflow, which holds a secret: %w", err)
		}
		stored.KeyID = key.ID
		stored.Content = key.Seal(content, sealLabel(stored.Hash))
	}
	return stored, nil
}

func (d Definition) holdsSecret(redactor *secret.Redactor) bool {
	for _, document := range d.Documents {
		if redactor.Text(document) != document {
			return true
		}
	}
	return false
}

func sealLabel(hash string) string { return "definition\x00" + hash }

// Read returns the stored definition that has a hash.
func (a *Archive) Read(ctx context.Context, hash string) (Definition, error) {
	return a.decode(ctx, &store.Definition{Hash: hash})
}

// decode reads the content from the database if it is given only the hash.
func (a *Archive) decode(ctx context.Context, stored *store.Definition) (d Definition, err error) {
	if stored.Content == nil {
		stored, err = a.store.Definition(ctx, stored.Hash)
		if err != nil {
			return d, err
		}
	}
	content := stored.Content
	if stored.KeyID != "" {
		key, err := a.store.Key(false)
		if err == nil {
			content, err = key.Open(content, sealLabel(stored.Hash))
		}
		if err != nil {
			return d, fmt.Errorf("the execution's workflow holds a secret, and needs the encryption key that it was stored with: %w", err)
		}
	}
	err = json.Unmarshal(content, &d)
	return d, err
}

// Prepare returns the plan of a definition as it starts at a node, and the options to run it with,
// which have today's credentials and configuration. It is a worker's Prepare function.
func (a *Archive) Prepare(ctx context.Context, stored *store.Definition, startNode string) (*engine.Plan, engine.Options, error) {
	ready, err := a.runnable(ctx, stored)
	if err != nil {
		return nil, engine.Options{Redactor: &secret.Redactor{}}, err
	}
	options := ready.loader.Engine
	options.Workflows = ready.catalog.clone()
	options.Credentials, err = ready.loader.Credentials(ctx)
	if err != nil {
		return nil, options, err
	}
	plan, err := ready.plan.From(startNode)
	return plan, options, err
}

func (a *Archive) runnable(ctx context.Context, stored *store.Definition) (*runnable, error) {
	a.mu.Lock()
	ready := a.cached[stored.Hash]
	a.mu.Unlock()
	if ready != nil {
		return ready, nil
	}
	d, err := a.decode(ctx, stored)
	if err != nil {
		return nil, err
	}
	ready, err = a.restore(d)
	if err != nil {
		return nil, err
	}
	a.cache(stored.Hash, ready)
	return ready, nil
}

// restore loads a definition's workflows from their frozen copies. They are checked again, because
// the configuration may have changed, or this may be another release.
func (a *Archive) restore(d Definition) (*runnable, error) {
	if err := a.CheckTypes(d); err != nil {
		return nil, err
	}
	loader, err := a.loaderFor(Access{Restricted: d.Restricted, Mounts: d.Mounts})
	if err != nil {
		return nil, err
	}
	files := loader.newCatalog(d.Pinned)
	if err := files.restore(d.Snapshot); err != nil {
		return nil, err
	}
	root := files.load(d.File)[0]
	for _, p := range root.problems {
		if !p.Warning {
			return nil, fmt.Errorf("%s: %s", root.name, p)
		}
	}
	loader.protect(d.Protected)
	return &runnable{loader: loader, catalog: files, plan: root.plan}, nil
}

func (a *Archive) cache(hash string, ready *runnable) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.cached) >= maxCached {
		clear(a.cached)
	}
	a.cached[hash] = ready
}

// ErrForeignType is wrapped by the error for an execution that needs a node type of another Go program.
var ErrForeignType = errors.New("only a program that has that type can go on with it")

// CheckTypes refuses a definition with a node type that this program lacks. A built-in type of the
// same name would not do.
func (a *Archive) CheckTypes(d Definition) error {
	for _, name := range d.ProgramTypes {
		if a.programTypes.Find(name) == nil {
			return fmt.Errorf("the execution has the node type %q of the Go program %q, and %w", name, d.Program, ErrForeignType)
		}
	}
	return nil
}

// programTypesIn lists the node types of this Go program that a workflow uses.
func (a *Archive) programTypesIn(w *Workflow) (names []string) {
	for _, e := range w.entries {
		if e.plan == nil {
			continue
		}
		for _, n := range e.plan.Workflow().Nodes {
			if a.programTypes.Find(n.Type) != nil && !slices.Contains(names, n.Type) {
				names = append(names, n.Type)
			}
		}
	}
	return names
}

// ProgramName returns the name of this program, or "" if it was started without one.
func ProgramName() string {
	if len(os.Args) == 0 {
		return ""
	}
	return filepath.Base(os.Args[0])
}
