package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// This file has the rules for a node that comes from an n8n export. Exports are often written by hand or by
// a model, and n8n runs them with their mistakes. So a problem with a parameter is one of three kinds:
//
//   - n8n ignores it, or goes on with it. So do we, with a warning.
//   - n8n fails on reaching the node. It gives a warning, and is the node's [Defect].
//   - n8n would honour the parameter, and we cannot. It is refused, as every problem of our own nodes is.

// Original describes what n8n's own implementation of a type accepts beyond ours.
type Original struct {
	// Unsupported lists parameters, as in "options.proxy", and single values of parameters, as in
	// "source=url".
	Unsupported []string
	// UsedWith has, for an unsupported parameter that n8n does not always read, the value of another
	// with which it does, as in "authentication=oAuth2".
	UsedWith map[string]string
	// Tolerated has the parameters for which n8n goes on with a wrong value, each with what comes of
	// that, such as "the test is never met". The type's Run gets that value.
	Tolerated map[string]string
	// AnyVersion means that n8n has one implementation for all versions, and so runs a node whose
	// version it has never had.
	AnyVersion bool
}

// honours reports whether n8n would act on the value that a node has for a field.
func (o Original) honours(field string, parameters *value.Object) bool {
	written, _ := value.ParsePath(field)[1:].Get(parameters)
	name := withoutIndexes(field)
	if other, wanted, isConditional := strings.Cut(o.UsedWith[name], "="); isConditional && parameters.Get(other) != wanted {
		return false
	}
	if slices.Contains(o.Unsupported, name+"="+value.Text(written)) {
		return true
	}
	return slices.Contains(o.Unsupported, name) && !isBlank(written)
}

// withoutIndexes turns a field such as "parameters.a[0].b" into "a.b".
func withoutIndexes(field string) string {
	isIndex := func(segment string) bool { return strings.Trim(segment, "0123456789") == "" }
	return strings.Join(slices.DeleteFunc(value.ParsePath(field)[1:], isIndex), ".")
}

// isBlank reports whether v is what n8n's editor saves for a parameter that is not in use.
func isBlank(v any) bool {
	switch v := v.(type) {
	case []any:
		return len(v) == 0
	case *value.Object:
		return v.Len() == 0
	}
	return !value.Truthy(v)
}

// tolerate warns of a wrong value that n8n goes on with, and reports whether it is one.
func (b *binder) tolerate(field string, err error) bool {
	if !b.node.FromN8n || b.typ.N8n.honours(field, b.written) {
		return false
	}
	consequence, tolerated := b.typ.N8n.Tolerated[withoutIndexes(field)]
	if tolerated {
		b.problems.Warnf(b.node.Name, field, "as in n8n, %s: %v", consequence, err)
	}
	return tolerated
}

// reportAsN8n reports a problem with a parameter as the kind that it is in n8n.
func (b *binder) reportAsN8n(field string, err error) {
	isUnknown := errors.Is(err, errUnknownParameter)
	if b.typ.N8n.honours(field, b.written) {
		if isUnknown {
			err = errors.New("it is not supported")
		}
		b.refuse(field, err)
		return
	}
	if isUnknown {
		b.problems.WarnIgnored(b.node.Name, field, err.Error())
		return
	}
	b.wrongFields = append(b.wrongFields, field)
	b.problems.WarnFailing(b.node.Name, field, err.Error())
	if b.defect == nil {
		required, ok := errors.AsType[requiredError](err)
		lacksText := ok && required.param.Kind == String && !required.param.Script
		b.defect = &Defect{Err: fmt.Errorf("%s: %w", field, err), StopsStart: lacksText}
	}
}

// Defect is why a node from n8n cannot run. The workflow still can, as long as it does not reach the node.
type Defect struct {
	Err error
	// StopsStart means that a run which is sure to reach the node does not begin. That is so if a required text
	// is missing, which n8n too looks for before a run.
	StopsStart bool
}

// Defect returns nil if the node can run.
func (b *Binding) Defect() *Defect { return b.defect }

// Failing returns the type that stands in for t in a node with a defect. It has the given ports, takes no
// parameter, touches nothing, and fails with err.
func (t *Type) Failing(err error, ports Ports) *Type {
	err = Permanent(err)
	failing := &Type{
		Name:     t.Name,
		Role:     t.Role,
		Occasion: t.Occasion,
		Flow:     Moves,
		Ports:    func(float64, Args) Ports { return ports },
		Run: func(ctx context.Context, call *Call) (Outputs, error) {
			// Each item fails by itself. If the node failed as a whole and continued, its input would go to
			// its first output, and pass for work that was done or for a test that was met.
			outputs, err := call.Map(ctx, func(int, Args) ([]value.Item, error) { return nil, err })
			errorOutput := max(0, slices.Index(t.Outputs, "false"))
			return append(make(Outputs, errorOutput), outputs...), err
		},
	}
	if t.Listen != nil || t.Timetable != nil {
		failing.Listen = func(string, *workflow.Node, Args) (*Endpoint, error) { return nil, err }
	}
	return failing
}
