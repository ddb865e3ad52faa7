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
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Host knows the node types, the configuration and the credentials.
type Host interface {
	// Freeze checks a workflow with all that it leads to. The plan and the definition are
	// set if no problem is fatal. An error is not the workflow's fault.
	Freeze(ctx context.Context, s Source) (*engine.Plan, *store.Definition, workflow.Problems, error)
	// Credentials returns those that are stored, or those of them that restricted mode grants.
	Credentials(ctx context.Context, restricted bool) (engine.Credentials, error)
	// Seal returns a document as it may be stored, which Open undoes.
	Seal(ctx context.Context, id, document string) (string, error)
	Open(id, stored string) (string, error)
}

// Source is a workflow to check.
type Source struct {
	Path string
	// Folder has the documents beside it, and its own, by their file names.
	Folder     map[string]any
	Restricted bool
}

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

// path is where a draft is for the catalog. Those from the API have a folder that does not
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
func (r *Roster) load(ctx context.Context, d *draft, all map[string]*draft) *Workflow {
	w := &Workflow{draft: d, Name: d.ID, callsOthers: true}
	if d.err != nil {
		w.problems.Errorf("", "", "%v", d.err)
		return w
	}
	author, restricted := auth.AuthorOf(d.ID)
	source := Source{Path: d.path(), Folder: map[string]any{}, Restricted: restricted}
	for _, other := range all {
		if dir, name := filepath.Split(other.path()); other.err == nil && filepath.Clean(dir) == filepath.Dir(source.Path) {
			source.Folder[name] = other.Document
		}
	}
	if w.plan, w.definition, w.problems, w.unchecked = r.host.Freeze(ctx, source); w.unchecked != nil {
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

// Invalid is the error for a workflow that cannot be served, or for input that it cannot take.
type Invalid struct{ Problems workflow.Problems }

func (e *Invalid) Error() string {
	var lines []string
	for _, p := range e.Problems {
		if !p.Warning {
			lines = append(lines, p.String())
		}
	}
	return strings.Join(lines, "\n")
}

func invalid(field string, err error) error {
	return &Invalid{workflow.Problems{{Field: field, Message: err.Error()}}}
}

// maxKey is the length of the longest key that is stored as it is.
const maxKey = 200

// start starts an execution at a trigger. Each trigger has keys of its own.
func (r *Roster) start(ctx context.Context, w *Workflow, request worker.Request) (service.Ticket, error) {
	if request.Workflow, request.Definition = w.ID, w.definition; request.Delivery != "" {
		request.Delivery = fmt.Sprintf("%s %q %q", request.Mode, request.Start, request.Delivery)
	}
	if len(request.Delivery) > maxKey {
		request.Delivery = fmt.Sprintf("%x", sha256.Sum256([]byte(request.Delivery)))
	}
	return r.service.Start(ctx, request)
}

// Deliver starts the execution for a request.
func (r *Roster) Deliver(ctx context.Context, to *Route, d node.Delivery) (service.Ticket, error) {
	return r.start(ctx, to.Workflow, worker.Request{
		Start: to.Node.Name, Input: []value.Item{{JSON: d.Input}}, Mode: "webhook", Delivery: d.Key, Unacknowledged: d.Response == nil,
	})
}

// Start starts a workflow as `run` would. The trigger and the key may be empty, and the input nil.
func (r *Roster) Start(ctx context.Context, id, trigger string, input any, key string) (service.Ticket, error) {
	e, err := r.Get(id)
	if err != nil {
		return service.Ticket{}, err
	} else if e.Serving == nil {
		return service.Ticket{}, &Invalid{e.Problems}
	}
	plan, request := e.Serving.plan, worker.Request{Mode: "api", Delivery: key}
	if trigger != "" {
		if plan, err = plan.From(trigger); err != nil {
			return service.Ticket{}, invalid("trigger", err)
		}
	}
	start, occasion := plan.Start()
	if request.Start = start; input != nil {
		if request.Input, err = occasion.Items(input); err != nil {
			return service.Ticket{}, invalid("input", err)
		}
	}
	return r.start(ctx, e.Serving, request)
}

// ErrInFolder is wrapped by the error for a change to a workflow that is a file.
var ErrInFolder = errors.New("it is in the server's folder, and changes only there")
