package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// CheckSyntax reports each expression that does not parse. As in n8n, a run finds that out only on
// reaching the node.
func (p *Plan) CheckSyntax(ctx context.Context, limits js.Limits) workflow.Problems {
	var problems workflow.Problems
	evaluator := expr.NewEvaluator(limits)
	defer evaluator.Close()
	for n := range p.runnable {
		n.binding.CheckSyntax(ctx, evaluator, func(field string, err error) {
			if n.FromN8n {
				problems.WarnFailing(n.Name, field, err.Error())
				return
			}
			problems.Errorf(n.Name, field, "%v", err)
		})
	}
	return problems
}

// Credentials finds stored credentials.
type Credentials interface {
	// Find returns the fields of the named credential. With no name, it finds the only one of the type.
	Find(typ, name string) (*value.Object, error)
}

// CheckCredentials warns of each credential that a node names or needs, and that is not stored.
func (p *Plan) CheckCredentials(stored Credentials) workflow.Problems {
	var problems workflow.Problems
	for n := range p.runnable {
		for _, typ := range n.credentialTypes() {
			if _, err := stored.Find(typ, n.Credentials[typ]); err != nil {
				problems.Warnf(n.Name, "credentials."+typ, "%v", err)
			}
		}
	}
	return problems
}

// credentialTypes lists the types of the credentials that running the node takes.
func (n *planNode) credentialTypes() []string {
	if n.typ.ServingCredentials {
		return nil
	}
	if len(n.Credentials) == 0 && n.typ.NeedsCredential && !n.CredentialIsOptional {
		return n.typ.Credentials[:1]
	}
	return slices.Sorted(maps.Keys(n.Credentials))
}

// requireCredentials fails if a credential is missing that the plan may need, or one of the
// sub-workflows that are known beforehand. That is found before earlier steps are paid for.
func (e *execution) requireCredentials(p *Plan, seen map[*Plan]bool) error {
	reached := p.reachableFrom(p.start)
	for _, missing := range p.CheckCredentials(e.Credentials) {
		if reached[p.nodes[missing.Node]] {
			return errors.New(missing.String())
		}
	}
	for _, call := range p.Calls() {
		caller := p.nodes[call.Node]
		if !call.Known() || !reached[caller] {
			continue
		}
		if err := e.requireCredentialsOfCall(p, call, seen); err != nil {
			return &stepError{caller, err}
		}
	}
	return nil
}

func (e *execution) requireCredentialsOfCall(p *Plan, call Call, seen map[*Plan]bool) error {
	opened, err := e.Workflows.Open(p, call.Ref)
	if err != nil || seen[opened] {
		return err
	}
	seen[opened] = true
	sub, err := opened.AsSubworkflow()
	if err != nil {
		return err
	}
	return e.requireCredentials(sub, seen)
}

// CheckRestricted refuses what the policy will not grant to any run of the workflow. What depends
// on an expression is checked when that is evaluated.
func (p *Plan) CheckRestricted(grants *policy.Policy) workflow.Problems {
	var problems workflow.Problems
	for n := range p.runnable {
		if !n.hasKnownPorts() { // its parameters are wrong already
			continue
		}
		needs := slices.Concat(n.writtenPermissions().Needs, n.credentialNeeds(), n.expressionNeeds())
		for _, need := range slices.Compact(needs) {
			if err := grants.Check(need); err != nil {
				problems.Errorf(n.Name, need.Field, "%v", err)
			}
		}
	}
	return problems
}

func (n *planNode) credentialNeeds() []policy.Need {
	var needs []policy.Need
	for _, typ := range n.credentialTypes() {
		name, named := n.Credentials[typ]
		need := policy.Credential(name)
		if named {
			need.Field = "credentials." + typ
		}
		needs = append(needs, need)
	}
	return needs
}

// expressionNeeds lists the variables and credentials that the node's expressions read.
func (n *planNode) expressionNeeds() []policy.Need {
	var needs []policy.Need
	for _, use := range n.binding.Uses() {
		parameter := strings.TrimPrefix(use.Field, "parameters.")
		for _, reference := range use.References {
			switch reference.Kind {
			case expr.ToEnv:
				needs = append(needs, policy.Env(reference.Name).In(parameter))
			case expr.ToCredential:
				needs = append(needs, policy.Credential(n.Credentials[reference.Name]).In(parameter))
			}
		}
	}
	return needs
}
