// Package n8nstep runs one step of a workflow that n8n is running. The command `step` and the
// server's route are both [Run], and docs/n8n-package.md has the protocol.
//
// n8n evaluates the code in each expression, and nothing is evaluated here. The values come apart
// from the text around them, so a shell line keeps them as data, as in a workflow of our own.
// The step is a recorded execution, but its credentials are never stored.
package n8nstep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Run reads a request from in, and answers on out. Ending ctx cancels the step, and so does an
// out that cannot be written. It returns an error, and writes nothing, only if the request is
// not of the protocol.
func Run(ctx context.Context, s *app.Session, in io.Reader, out io.Writer) error {
	id := worker.NewID()
	req, err := readRequest(ctx, in, s.App.Home.Blobs(id))
	if err != nil {
		return errors.Join(err, os.RemoveAll(s.App.Home.Execution(id)))
	}
	ctx, cancel := context.WithCancel(ctx)
	g := &guest{request: req, session: s, id: id, answer: &answer{out: out, gone: cancel}, redactor: s.App.Redactor.Child()}
	var beating sync.WaitGroup
	beating.Go(func() { g.answer.beat(ctx) })
	defer beating.Wait()
	defer cancel()

	o := g.run(ctx)
	last := end{Execution: o.ID, Status: string(o.Status), Error: o.Detail, Logins: g.Logins}
	if err := cmp.Or(o.Err, g.answer.items(o.Items, s.App.Home.Blobs(id))); err != nil {
		last.Status, last.Error = string(store.Error), g.redactor.Text(err.Error())
	}
	if o.ID == "" {
		_ = os.RemoveAll(s.App.Home.Execution(id)) // pruning takes what stays
	}
	last.Error = strings.ReplaceAll(last.Error, g.prefix, "")
	_ = g.answer.send(line{End: &last}) // the caller may have gone
	return nil
}

type guest struct {
	*request
	session *app.Session
	id      string
	answer  *answer
	// redactor knows the request's own secrets. They end with it, and touch no other request's data.
	redactor *secret.Redactor
	// prefix is how messages about the node begin, which n8n says by itself.
	prefix string
}

func (g *guest) run(ctx context.Context) worker.Outcome {
	a := g.session.App
	document := value.NewObject("name", "n8n: "+g.Workflow, "nodes", []any{g.Node.Value})
	types := g.types()
	plan, err := g.load(document, types)
	if err != nil {
		return worker.Outcome{Err: err}
	}
	n := plan.Workflow().Nodes[0]
	t := types.Find(n.Type)
	for _, name := range t.Form.Masked {
		typed, _ := value.Path{node.FormOptions, name}.Get(n.Parameters)
		if text := value.Text(cmp.Or(typed, n.Parameters.Get(name))); !strings.HasPrefix(text, "=") {
			g.redactor.Give(text)
		}
	}
	credentials, err := g.credentials(n.Credentials)
	if err != nil {
		return worker.Outcome{Err: err}
	}
	for _, c := range credentials {
		c.AddTo(g.redactor)
	}
	if _, err := a.Secrets(ctx); err != nil {
		return worker.Outcome{Err: err}
	}
	// The record has the node as `run` would load it from a file. It is only for the web page to
	// draw, so it is masked.
	recorded := app.Source{File: "/n8n/step.json", Document: g.redactor.Value(document)}
	r, err := g.session.Request(ctx, a.Load(recorded), g.input)
	if err != nil {
		return worker.Outcome{Err: err}
	}
	r.ID = g.id
	stage := func(context.Context, *store.Definition, string) (*engine.Plan, engine.Options, error) {
		options := a.Options()
		options.Credentials, options.Redactor = credentials, g.redactor
		return plan, options, nil
	}
	return g.session.Worker.RunGuest(ctx, r, strings.Join(t.Requires, ","), stage, func(e node.Event) {
		if e.Kind == node.Warning {
			g.answer.warn(e.Text)
		}
	})
}

// types returns those that n8n offers, as they run for this request.
func (g *guest) types() (offered node.Types) {
	for _, t := range g.session.App.Types() {
		if t.Form != nil {
			own := *t
			own.Evaluated, own.Params = g.evaluated, slices.Clone(t.Params)
			for i, p := range own.Params {
				own.Params[i].Required = p.Required || slices.Contains(t.Form.Required, p.Name)
			}
			own.Run = func(ctx context.Context, call *node.Call) (node.Outputs, error) {
				defer g.shareLogins(call.Shared)()
				return stay(ctx, t, call)
			}
			offered = append(offered, &own)
		}
	}
	return offered
}

func (g *guest) load(document any, types node.Types) (*engine.Plan, error) {
	plan, problems := engine.Load(document, types)
	for _, n := range plan.Workflow().Nodes {
		g.prefix = fmt.Sprintf("node %q: ", n.Name)
	}
	var errs []error
	for _, p := range problems {
		text := g.redactor.Text(workflow.Problem{Field: p.Field, Message: p.Message}.String())
		if p.Warning {
			g.answer.warn(text)
		} else {
			errs = append(errs, errors.New(text))
		}
	}
	return plan, errors.Join(errs...)
}

// shareLogins gives the step the logins of n8n's execution. The function that it returns takes
// them back.
func (g *guest) shareLogins(shared *node.Shared) func() {
	for name, token := range g.Logins {
		shared.Logins.Store(name, token)
	}
	return func() {
		g.Logins = map[string]string{}
		for name, token := range shared.Logins.Range {
			g.Logins[name.(string)] = token.(string)
		}
	}
}
