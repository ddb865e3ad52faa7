package expr

import (
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/value"
)

var roomy = js.Limits{Time: time.Minute, Memory: 64 << 20}

// step is the scope of a step that has only its input. Asking for more panics.
type step struct {
	Scope
	input []value.Item
}

func stepWith(json *value.Object) *step { return &step{input: []value.Item{{JSON: json}}} }

func (s *step) Input() []value.Item  { return s.input }
func (s *step) Facts() *value.Object { return value.NewObject("timezone", "UTC") }

func newEvaluator(t *testing.T, limits js.Limits) *Evaluator {
	e := NewEvaluator(limits)
	t.Cleanup(e.Close)
	return e
}

// outcome evaluates a template as n8n's own nodes do. It returns the value as JSON,
// "swallowed: " and an error, or "failed: " and one.
func outcome(t *testing.T, e *Evaluator, template *Template, scope Scope) string {
	var swallowed error
	parts, err := e.Evaluate(t.Context(), template, scope, 0, func(err error) { swallowed = err })
	switch {
	case err != nil:
		return "failed: " + err.Error()
	case swallowed != nil:
		return "swallowed: " + swallowed.Error()
	case parts.Value() == value.Undefined{}:
		return "undefined"
	}
	return value.JSON(parts.Value())
}
