package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// scope is what the expressions and scripts of one step can see. It implements [expr.Scope].
type scope struct {
	execution *execution
	node      *planNode
	step      *Step
	tracker   *taintTracker
}

func (e *execution) newScope(n *planNode, step *Step) *scope {
	return &scope{execution: e, node: n, step: step, tracker: e.newTaintTracker(n, step)}
}

func (s *scope) Input() []value.Item { return s.step.input }

func (s *scope) Blobs() blob.Store { return s.execution.Blobs }

func (s *scope) Log(line string) { s.execution.report(s.step, node.Event{Kind: node.Log, Text: line}) }

// Credential gives the step a credential, and with it the secrets that are ordinary words.
func (s *scope) Credential(typ string) (*value.Object, error) {
	fields, err := s.findCredential(typ)
	if err != nil {
		return nil, err
	}
	s.step.Redactor.Give(credential.Credential{Type: typ, Fields: fields}.Secrets()...)
	return fields, nil
}

func (s *scope) findCredential(typ string) (*value.Object, error) {
	name := s.node.Credentials[typ]
	fields, err := s.execution.Credentials.Find(typ, name)
	if err == nil {
		return fields, nil
	}
	// In restricted mode, a credential that is not granted is not found either.
	if refusal := s.execution.Policy.Check(policy.Credential(cmp.Or(name, "of type "+typ))); refusal != nil {
		return nil, refusal
	}
	return nil, err
}

func (s *scope) Runs(name string) (int, error) {
	if nodes := s.execution.plan.nodes; nodes[name] == nil {
		return 0, fmt.Errorf("there is no node named %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(nodes))))
	}
	return len(s.execution.history[name]), nil
}

// Items reads, by default, the latest run and the output that led here.
func (s *scope) Items(name string, output, run int) ([]value.Item, error) {
	s.tracker.noteNodeRead(name)
	history := s.execution.history[name]
	if run == expr.Default {
		run = len(history) - 1
	}
	if len(history) == 0 {
		return nil, fmt.Errorf("node %q has not run", name)
	}
	if run < 0 || run >= len(history) {
		return nil, fmt.Errorf("node %q has no run %d", name, run)
	}
	if output == expr.Default {
		output = s.node.outputLeadingHere(name)
	}
	if output < 0 || output >= len(history[run].Outputs) {
		return nil, fmt.Errorf("node %q has no output %d", name, output)
	}
	return history[run].Outputs[output], nil
}

func (s *scope) Ancestor(name string, index int) (value.Item, error) {
	if len(s.execution.history[name]) == 0 {
		return value.Item{}, fmt.Errorf("node %q has not run", name)
	}
	s.tracker.noteNodeRead(name)
	return s.step.ancestor(name, index)
}

// Parameters adds the plain defaults, which n8n's exports leave out.
func (s *scope) Parameters(name string) (*value.Object, error) {
	if _, err := s.Runs(name); err != nil {
		return nil, err
	}
	n := s.execution.plan.nodes[name]
	parameters := n.Parameters.Clone()
	for _, p := range n.typ.Params {
		if p.Default != nil && p.In(n.typ.Version(n.Version)) && !parameters.Has(p.Name) {
			parameters.Set(p.Name, p.Default)
		}
	}
	return parameters, nil
}

func (s *scope) Context(name string) (*value.Object, error) {
	_, err := s.Runs(name)
	return s.execution.nodeStates[name], err
}

func (s *scope) Env(name string) (any, error) {
	if err := s.execution.Policy.Check(policy.Env(name)); err != nil {
		return nil, err
	}
	v, err := s.execution.Variables.LookupEnv(name)
	if text := value.Text(v); slices.Contains(s.execution.SecretEnv, text) {
		s.step.Redactor.Give(text)
	}
	return v, err
}

func (s *scope) Vars() (*value.Object, error) { return s.execution.Variables.Vars, nil }

func (s *scope) ResumeURL(ctx context.Context) (string, error) {
	root := s.execution.tree.root
	if root.Variables.ResumeURL == nil {
		return "", errors.New("no request can resume this execution")
	}
	return root.Variables.ResumeURL(ctx, root.ID)
}

func (s *scope) Facts() *value.Object {
	e, n := s.execution, s.node
	w := e.plan.workflow
	facts := value.NewObject(
		"node", n.Name,
		"timezone", w.Zone.String(),
		"$workflow", value.NewObject("active", false, "id", w.ID, "name", w.Name),
		"$executionId", e.ID,
		"$mode", e.mode(),
		"$prevNode", s.previousNode(),
		"$runIndex", value.Int(s.step.Run),
		"$nodeVersion", value.Float(n.typ.Version(n.Version)),
	)
	if n.ID != "" {
		facts.Set("$nodeId", n.ID)
	}
	if n.WebhookID != "" {
		facts.Set("$webhookId", n.WebhookID)
	}
	return facts
}

func (s *scope) previousNode() *value.Object {
	if s.step.Sources == nil {
		return &value.Object{}
	}
	first := s.step.Sources[0]
	return value.NewObject("name", first.Step.Node, "outputIndex", value.Int(first.Output), "runIndex", value.Int(first.Step.Run))
}

// mode returns n8n's word for what started the execution.
func (e *execution) mode() string {
	switch {
	case e.plan.start.typ.Occasion == node.OnFailure:
		return "error"
	case e.caller != nil:
		return "integrated"
	case e.plan.pinned:
		return "manual"
	}
	return cmp.Or(e.Mode, "cli")
}
