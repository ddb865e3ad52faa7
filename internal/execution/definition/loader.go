// Package definition loads workflows and freezes them.
//
// A [Loader] reads a workflow together with its sub-workflows and error workflows, and checks them all.
// The [Archive] freezes the result into a [Definition], which is stored with an execution. Whichever
// process goes on with that execution gets the same workflows back, whatever has become of their files.
package definition

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/security/vault"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Access says how much of the host a workflow has.
type Access struct {
	Restricted bool
	// Mounts are further folders for Execute Command's lines, each as PATH or PATH:ro.
	Mounts []string
}

// FileGuard stands between steps and the host's files.
type FileGuard interface {
	// Protect keeps later steps from changing a file or folder.
	Protect(path string)
	// Admit returns the real path of a file that a step may have.
	Admit(path string, write bool) (string, error)
}

// Loader loads the workflows that have one kind of access. It is safe for concurrent use.
type Loader struct {
	Access Access
	// Types are the node types, set up for that access.
	Types node.Types
	Files FileGuard
	Vault *vault.Vault
	// Engine holds the options that are the same for every execution, apart from the credentials.
	// Its Policy is set in restricted mode.
	Engine engine.Options
}

// Source says where a workflow is.
type Source struct {
	// File names the workflow in messages. The workflows that it calls are found in the same folder.
	File string
	// Document, if set, is taken for the file's content, and the file need not exist.
	Document any
	// Folder, if set, is taken for the content of the file's folder: a document for each file name.
	// The folder need not exist.
	Folder map[string]any
	// Pinned uses the workflow's pinData in place of running those nodes.
	Pinned bool
	// Protected lists further paths that no step may change.
	Protected []string
}

// Load reads and checks a workflow. No step will be able to change the files that it reads.
//
// The problems are masked with what the redactor knows, so the credentials should have been read.
func (l *Loader) Load(source Source) *Workflow {
	l.protect(source.Protected)
	files := l.newCatalog(source.Pinned)
	if source.Document != nil {
		files.setFile(source.File, source.Document)
	}
	if source.Folder != nil {
		files.setFolder(filepath.Dir(source.File), source.Folder)
	}
	w := &Workflow{loader: l, source: source, catalog: files, entries: files.load(source.File)}
	w.Plan = w.entries[0].plan
	for _, e := range w.entries {
		w.Problems = append(w.Problems, w.describe(e, e.problems, e.optional)...)
	}
	return w
}

func (l *Loader) protect(paths []string) {
	for _, path := range paths {
		l.Files.Protect(path)
	}
}

// plan makes a plan of a document. Every workflow passes through it, so none escapes restricted mode.
func (l *Loader) plan(document any, pinned bool) (*engine.Plan, workflow.Problems) {
	load := engine.Load
	if pinned {
		load = engine.LoadPinned
	}
	plan, problems := load(document, l.Types)
	if l.Engine.Policy != nil {
		problems = append(problems, plan.CheckRestricted(l.Engine.Policy)...)
	}
	return plan, problems
}

// Credentials returns those that the workflows may use now. In restricted mode, these are only the
// ones that the configuration grants.
func (l *Loader) Credentials(ctx context.Context) (credential.Set, error) {
	stored, err := l.Vault.Read(ctx)
	if err != nil || l.Engine.Policy == nil {
		return stored, err
	}
	notGranted := func(c credential.Credential) bool { return l.Engine.Policy.Check(policy.Credential(c.Name)) != nil }
	return slices.DeleteFunc(slices.Clone(stored), notGranted), nil
}
