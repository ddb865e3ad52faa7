package registry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// draft is the text of a workflow at one time, before it has been checked.
type draft struct {
	ID string
	// File is empty for a workflow that came through the API.
	File     string
	Document any
	// Active means that its webhooks and schedules are switched on.
	Active  bool
	Updated time.Time

	// source is the text that a person has typed for a stored workflow, or "" if that is not known.
	source string
	// revision changes whenever the text does.
	revision string
	// readErr says why there is no document, and readWarnings what was odd about its text.
	readErr      error
	readWarnings []string
}

// path returns where the loader takes the draft to be. A workflow can call only those in its own folder.
// So the workflows from the API are given a folder that does not exist, and each author another.
func (d *draft) path() string {
	if d.File != "" {
		return d.File
	}
	if author, found := auth.AuthorOf(d.ID); found {
		return "/nightherd/authors/" + author + "/" + d.ID + ".json"
	}
	return "/nightherd/api/" + d.ID + ".json"
}

// Workflow is one version of a workflow, loaded and checked.
type Workflow struct {
	*draft
	Name string
	// Version depends only on the text of the workflow and of all the workflows that it calls.
	Version string
	// Restricted means that it is an author's, and runs in restricted mode.
	Restricted bool
	Routes     []*Route
	Schedules  []*Schedule

	plan       *engine.Plan
	definition *store.Definition
	problems   workflow.Problems
	// calls has the paths of the workflows that it is known to lead to.
	calls []string
	// dependsOnOthers means that a change to another workflow could change this version, or mend it.
	dependsOnOthers bool
	// checkErr says why the version could not be checked, such as an outage. The check is tried again.
	checkErr error
}

func (w *Workflow) sameAs(other *Workflow) bool {
	return w.draft == other.draft && w.Version == other.Version && slices.Equal(w.problems, other.problems)
}

// Untrusted is [engine.Plan.Untrusted]. It is empty for a version that is broken.
func (w *Workflow) Untrusted() map[string]string {
	if w.plan == nil {
		return nil
	}
	return w.plan.Untrusted()
}

// Inputs lists those that the workflow declares.
func (w *Workflow) Inputs() []node.Param {
	if w == nil || w.plan == nil {
		return nil
	}
	inputs, _ := w.plan.Inputs()
	return inputs
}

// load checks a draft, which may call the other drafts in its folder. Whatever is wrong with it is among
// the problems of the result.
func (r *Registry) load(ctx context.Context, d *draft, drafts map[string]*draft) *Workflow {
	w := &Workflow{draft: d, Name: d.ID, dependsOnOthers: true}
	if d.readErr != nil {
		w.problems.Errorf("", "", "%v", d.readErr)
		return w
	}
	_, restricted := auth.AuthorOf(d.ID)
	loaded := r.loader(restricted).Load(r.source(d, drafts))
	w.calls = loaded.Calls()
	w.checkErr = r.checkAndFreeze(ctx, w, loaded)
	if w.checkErr != nil {
		w.problems.Errorf("", "", "the server cannot check it for now; its log says why")
	}
	for _, warning := range d.readWarnings {
		w.problems.Warnf("", "", "%s", warning)
	}
	if w.problems.Fatal() {
		return w
	}
	w.Name = cmp.Or(w.plan.Workflow().Name, d.ID)
	w.Version = shortHash(w.definition.Hash)
	w.Restricted = restricted
	w.dependsOnOthers = w.plan.Calls() != nil || w.plan.ErrorWorkflow() != ""
	for _, trigger := range w.plan.Triggers() {
		if err := w.addTrigger(trigger); err != nil {
			w.problems.Errorf(trigger.Name, "", "%v", err)
		}
	}
	return w
}

func (r *Registry) loader(restricted bool) *definition.Loader {
	if restricted {
		return r.restrictedLoader
	}
	return r.trustedLoader
}

// source describes a draft to the loader, with the drafts beside it in place of a folder on the disk.
func (r *Registry) source(d *draft, drafts map[string]*draft) definition.Source {
	source := definition.Source{File: d.path(), Folder: map[string]any{}}
	if r.folder.dir != "" {
		source.Protected = []string{r.folder.dir}
	}
	for _, other := range drafts {
		dir, name := filepath.Split(other.path())
		if other.readErr == nil && filepath.Clean(dir) == filepath.Dir(source.File) {
			source.Folder[name] = other.Document
		}
	}
	return source
}

// checkAndFreeze sets the problems of a workflow and of all that it calls. Unless one of them is fatal,
// it also sets the plan and the definition. An error is not the workflow's fault.
func (r *Registry) checkAndFreeze(ctx context.Context, w *Workflow, loaded *definition.Workflow) (err error) {
	w.problems, err = loaded.ValidateForServer(ctx)
	if err != nil || w.problems.Fatal() {
		return err
	}
	w.plan = loaded.Plan
	w.definition, err = r.definitions.Freeze(ctx, loaded)
	return err
}

// addTrigger notes a webhook or a schedule. Other triggers need nothing from a server.
func (w *Workflow) addTrigger(trigger engine.Trigger) error {
	switch {
	case trigger.Type.Listen != nil:
		return w.addRoute(trigger)
	case trigger.Type.Timetable != nil:
		return w.addSchedule(trigger)
	}
	return nil
}

// shortHash returns 16 hexadecimal digits. Its results are stored, so it must not change.
func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}
