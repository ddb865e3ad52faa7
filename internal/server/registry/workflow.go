package registry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// draft is the text of a workflow at one time.
type draft struct {
	ID string
	// File is empty for one from the API.
	File     string
	Document any
	Active   bool
	Updated  time.Time

	stamp string // changes when the draft does
	err   error  // why there is no document
}

// path is where a draft is for the loader. Those from the API have a folder that does not
// exist, and each author's have their own.
func (d *draft) path() string {
	if author, found := auth.AuthorOf(d.ID); found && d.File == "" {
		return "/nightherd/authors/" + author + "/" + d.ID + ".json"
	}
	return cmp.Or(d.File, "/nightherd/api/"+d.ID+".json")
}

// Workflow is one version of a workflow.
type Workflow struct {
	*draft
	Name string
	// Version is the same for the same text of it and of all that it leads to.
	Version    string
	Restricted bool
	Routes     []*Route
	Schedules  []*Schedule

	plan        *engine.Plan
	definition  *store.Definition
	problems    workflow.Problems
	callsOthers bool
	// unchecked is why it could not be checked, such as an outage. That is tried again.
	unchecked error
}

func (w *Workflow) same(other *Workflow) bool {
	return w.draft == other.draft && w.Version == other.Version && slices.Equal(w.problems, other.problems)
}

// Untrusted is as [engine.Plan.Untrusted], and empty for a version that is broken.
func (w *Workflow) Untrusted() map[string]string {
	if w.plan == nil {
		return nil
	}
	return w.plan.Untrusted()
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// load checks a draft, which may call those beside it.
func (r *Registry) load(ctx context.Context, d *draft, all map[string]*draft) *Workflow {
	w := &Workflow{draft: d, Name: d.ID, callsOthers: true}
	if d.err != nil {
		w.problems.Errorf("", "", "%v", d.err)
		return w
	}
	author, restricted := auth.AuthorOf(d.ID)
	source := definition.Source{File: d.path(), Folder: map[string]any{}}
	if r.folder.dir != "" {
		source.Protected = []string{r.folder.dir}
	}
	for _, other := range all {
		if dir, name := filepath.Split(other.path()); other.err == nil && filepath.Clean(dir) == filepath.Dir(source.File) {
			source.Folder[name] = other.Document
		}
	}
	w.unchecked = r.freeze(ctx, w, r.loader(restricted), source)
	if w.unchecked != nil {
		w.problems.Errorf("", "", "the server cannot check it for now; its log says why")
	}
	if w.problems.Fatal() {
		return w
	}
	w.Name, w.Version, w.Restricted = cmp.Or(w.plan.Workflow().Name, d.ID), digest(w.definition.Hash), restricted
	w.callsOthers = w.plan.Calls() != nil || w.plan.ErrorWorkflow() != ""
	for _, t := range w.plan.Triggers() {
		var err error
		if t.Type.Listen != nil {
			err = w.addRoute(t, author)
		} else if t.Type.Timetable != nil {
			err = w.addSchedule(t)
		}
		if err != nil {
			w.problems.Errorf(t.Name, "", "%v", err)
		}
	}
	return w
}

// freeze checks a workflow with all that it leads to, and sets its problems. Unless one of those is
// fatal, it also sets the plan and the definition. An error is not the workflow's fault.
func (r *Registry) freeze(ctx context.Context, w *Workflow, loader *definition.Loader, source definition.Source) (err error) {
	loaded := loader.Load(source)
	w.problems, err = loaded.ValidateForServer(ctx)
	if err != nil || w.problems.Fatal() {
		return err
	}
	w.plan = loaded.Plan
	w.definition, err = r.definitions.Freeze(ctx, loaded)
	return err
}

func (r *Registry) loader(restricted bool) *definition.Loader {
	if restricted {
		return r.restrictedLoader
	}
	return r.trustedLoader
}

func (w *Workflow) addRoute(t engine.Trigger, author string) error {
	endpoint, err := t.Type.Listen(w.ID, t.Node, t.Args)
	if err == nil {
		err = checkPath(endpoint.Path)
	}
	if err != nil {
		return err
	} else if w.Restricted {
		endpoint.Path = "~" + author + "/" + endpoint.Path
	}
	w.Routes = append(w.Routes, &Route{Endpoint: endpoint, Workflow: w, Node: t.Node, segments: strings.Split(endpoint.Path, "/")})
	return nil
}

// NotFound returns the error for a workflow that does not exist.
func NotFound(id string) error { return fmt.Errorf("workflow %q: %w", id, store.ErrNotFound) }

// InvalidError is the error for a workflow that cannot be served, or for input that it cannot take.
type InvalidError struct{ Problems workflow.Problems }

func (e *InvalidError) Error() string {
	var lines []string
	for _, p := range e.Problems {
		if !p.Warning {
			lines = append(lines, p.String())
		}
	}
	return strings.Join(lines, "\n")
}

func invalid(field string, err error) error {
	return &InvalidError{workflow.Problems{{Field: field, Message: err.Error()}}}
}

// ErrInFolder is wrapped by the error for a change to a workflow that is a file.
var ErrInFolder = errors.New("it is in the server's folder, and changes only there")
