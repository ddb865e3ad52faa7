// Package n8nstep runs one step of a workflow that n8n is running. The command `step` and the server's
// route both call [Runner.Run], and docs/n8n-package.md describes the protocol.
//
// n8n evaluates the code in each expression, and nothing is evaluated here. The values arrive apart
// from the text around them, so a shell line keeps them as data, as it does in a workflow of our own.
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
	"time"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Runner answers n8n's requests. It is safe for concurrent use.
type Runner struct {
	Executions *service.Service
	Loader     *definition.Loader
	Dir        config.Dir
}

// Run reads a request from in, and answers on out. Ending ctx cancels the step, and so does an out
// that cannot be written. It returns an error, and writes nothing, only if the request does not follow
// the protocol.
func (r *Runner) Run(ctx context.Context, in io.Reader, out io.Writer) error {
	id := service.NewID()
	req, err := readRequest(ctx, in, r.Dir.Blobs(id))
	if err != nil {
		return errors.Join(err, os.RemoveAll(r.Dir.Execution(id)))
	}
	ctx, cancel := context.WithCancel(ctx)
	s := &step{
		Runner:   r,
		request:  req,
		id:       id,
		answer:   &answer{out: out, onFailure: cancel},
		redactor: r.Loader.Engine.Redactor.Child(),
	}
	var heartbeat sync.WaitGroup
	heartbeat.Go(func() { s.answer.keepAlive(ctx) })
	defer heartbeat.Wait()
	defer cancel()
	s.finish(s.run(ctx))
	return nil
}

// step is one request on its way to being answered.
type step struct {
	*Runner
	*request
	id     string
	answer *answer
	// redactor knows the request's own secrets. They end with it, and touch no other request's data.
	redactor *secret.Redactor
	// prefix is how messages about the node begin. It is cut from them, since n8n names the node itself.
	prefix string
}

func (s *step) run(ctx context.Context) (execution.Outcome, error) {
	document := value.NewObject("name", "n8n: "+s.Workflow, "nodes", []any{s.Node.Value})
	types := s.types()
	plan, err := s.load(document, types)
	if err != nil {
		return execution.Outcome{}, err
	}
	n := plan.Workflow().Nodes[0]
	typ := types.Find(n.Type)
	credentials, err := s.learnSecrets(ctx, n, typ)
	if err != nil {
		return execution.Outcome{}, err
	}

	// The stored workflow is only for the web page to draw, so it is masked. What runs is the plan.
	recorded := s.Loader.Load(definition.Source{File: "/n8n/step.json", Document: s.redactor.Value(document)})
	request, err := s.Executions.NewRequest(ctx, execution.FromN8N, recorded, s.input)
	if err != nil {
		return execution.Outcome{}, err
	}
	request.ID = s.id
	options := s.Loader.Engine
	options.Credentials = credentials
	options.Redactor = s.redactor
	return s.Executions.Run(ctx, request, service.Options{
		Prepare: func(context.Context, *store.Definition, string) (*engine.Plan, engine.Options, error) {
			return plan, options, nil
		},
		Needs:   typ.Requires,
		Observe: s.passOnWarnings,
		OnWait:  s.stay,
	})
}

// learnSecrets tells the redactor of the node's masked parameters and of its credentials, which it returns.
func (s *step) learnSecrets(ctx context.Context, n *workflow.Node, typ *node.Type) (credential.Set, error) {
	for _, name := range typ.Form.Masked {
		asOption, _ := value.Path{node.FormOptions, name}.Get(n.Parameters)
		text := value.Text(cmp.Or(asOption, n.Parameters.Get(name)))
		if isExpression := strings.HasPrefix(text, "="); !isExpression {
			s.redactor.Give(text)
		}
	}
	credentials, err := s.credentials(n.Credentials)
	if err != nil {
		return nil, err
	}
	for _, c := range credentials {
		c.AddTo(s.redactor)
	}
	// The step cannot use the stored credentials, but their secrets are masked in its output too.
	_, err = s.Loader.Vault.Read(ctx)
	return credentials, err
}

func (s *step) passOnWarnings(event node.Event) {
	if event.Kind == node.Warning {
		s.answer.warn(event.Text)
	}
}

// stay keeps n8n's node running through a wait, such as for a usage limit to reset.
func (s *step) stay(_ context.Context, e execution.Execution, _ *execution.Approval) bool {
	s.answer.warn(fmt.Sprintf("%s, until %s", e.Detail, e.Wake.UTC().Format(time.RFC3339)))
	return true
}

// finish sends the items, and the line that ends the answer.
func (s *step) finish(outcome execution.Outcome, err error) {
	if err == nil {
		err = s.answer.items(outcome.Items, s.Dir.Blobs(s.id))
	}
	last := end{Execution: outcome.ID, Status: string(outcome.Status), Error: outcome.Detail, Logins: s.Logins}
	if err != nil {
		last.Status = string(execution.Error)
		last.Error = s.redactor.Text(err.Error())
	}
	last.Error = strings.ReplaceAll(last.Error, s.prefix, "")
	if outcome.ID == "" { // There is no execution for the request's files to belong to.
		_ = os.RemoveAll(s.Dir.Execution(s.id)) // Pruning takes what stays.
	}
	_ = s.answer.send(line{End: &last}) // The caller may have gone.
}

// types returns the node types that n8n offers, as they run for this request.
func (s *step) types() (offered node.Types) {
	for _, typ := range s.Loader.Types {
		if typ.Form != nil {
			offered = append(offered, s.adapt(typ))
		}
	}
	return offered
}

// adapt returns a copy of a type that takes its expressions' values and its logins from the request.
func (s *step) adapt(typ *node.Type) *node.Type {
	adapted := *typ
	adapted.Evaluated = s.evaluated
	adapted.Params = slices.Clone(typ.Params)
	for i, p := range adapted.Params {
		adapted.Params[i].Required = p.Required || slices.Contains(typ.Form.Required, p.Name)
	}
	adapted.Run = func(ctx context.Context, call *node.Call) (node.Outputs, error) {
		s.giveLogins(call.Shared)
		defer s.takeLogins(call.Shared)
		return typ.Run(ctx, call)
	}
	return &adapted
}

// load checks the node, and sends its warnings to n8n.
func (s *step) load(document any, types node.Types) (*engine.Plan, error) {
	plan, problems := engine.Load(document, types)
	if nodes := plan.Workflow().Nodes; len(nodes) > 0 {
		s.prefix = fmt.Sprintf("node %q: ", nodes[0].Name)
	}
	var errs []error
	for _, p := range problems {
		text := s.redactor.Text(workflow.Problem{Field: p.Field, Message: p.Message}.String())
		if p.Warning {
			s.answer.warn(text)
		} else {
			errs = append(errs, errors.New(text))
		}
	}
	return plan, errors.Join(errs...)
}

// giveLogins gives the step the logins that earlier steps of n8n's execution have made.
func (s *step) giveLogins(shared *node.Shared) {
	for name, token := range s.Logins {
		shared.Logins.Store(name, token)
	}
}

// takeLogins keeps the logins as the step has left them, for n8n to pass to its next step.
func (s *step) takeLogins(shared *node.Shared) {
	s.Logins = map[string]string{}
	for name, token := range shared.Logins.Range {
		s.Logins[name.(string)] = token.(string)
	}
}
