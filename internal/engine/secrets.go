package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Items pass between steps exactly as they are. This file makes the masked copies of them, for
// people and for the parameters that leave for a model.
//
// Most secrets are masked wherever they turn up. One that is an ordinary word is masked only in
// the output of a step that was given it. So the execution remembers which items hold such a word,
// and the word stays masked in them when later steps pass them on.

// noteSecretWords remembers which of a finished step's items hold a secret that is an ordinary word.
// If the step has taken over such an item, for example from a sub-workflow, its redactor learns the
// word, so that its record is masked too.
func (e *execution) noteSecretWords(step *Step) {
	words := e.tree.secretWords
	given := step.Redactor.Own()
	if given == nil && len(words) == 0 {
		return
	}
	for _, item := range slices.Concat(step.Outputs...) {
		if known := words[item.JSON]; known != nil {
			step.Redactor.Give(known...)
			continue
		}
		if given != nil && !step.passedUnchanged(item) && step.Redactor.Find(item.Stored()) != nil {
			words[item.JSON] = given
		}
	}
}

// masked returns an item with its secrets masked.
func (e *execution) masked(item value.Item) value.Item {
	redactor := e.Redactor
	if words := e.tree.secretWords[item.JSON]; words != nil {
		redactor = redactor.Child()
		redactor.Give(words...)
	}
	return redactor.Item(item)
}

func (e *execution) hasSecrets() bool { return !e.Redactor.Empty() || len(e.tree.secretWords) > 0 }

// maskedItems returns items with their secrets masked.
func (e *execution) maskedItems(items []value.Item) []value.Item {
	if !e.hasSecrets() {
		return items
	}
	masked := slices.Clone(items)
	for i, item := range items {
		masked[i] = e.masked(item)
	}
	return masked
}

// errorRedactor returns the redactor for the error that has ended the execution, which is that of
// the last step.
func (e *execution) errorRedactor() *secret.Redactor {
	if e.last == nil {
		return e.Redactor
	}
	return e.last.Redactor
}

// maskedScope is a step's scope with the secrets in its data masked. Masking before an expression
// runs means that it cannot cut or encode a secret so that it is no longer found.
type maskedScope struct {
	*scope
	maskedInput func() []value.Item
}

// masked returns the scope with its data masked, or nil if there is nothing to mask.
func (s *scope) masked() expr.Scope {
	if !s.execution.hasSecrets() {
		return nil
	}
	return &maskedScope{s, sync.OnceValue(func() []value.Item { return s.execution.maskedItems(s.step.input) })}
}

func (s *maskedScope) Input() []value.Item { return s.maskedInput() }

func (s *maskedScope) Items(name string, output, run int) ([]value.Item, error) {
	items, err := s.scope.Items(name, output, run)
	return s.execution.maskedItems(items), err
}

func (s *maskedScope) Ancestor(name string, index int) (value.Item, error) {
	item, err := s.scope.Ancestor(name, index)
	return s.execution.masked(item), err
}

func (s *maskedScope) Context(name string) (*value.Object, error) {
	state, err := s.scope.Context(name)
	return s.execution.Redactor.Object(state), err
}

func (s *maskedScope) State(ctx context.Context, place expr.Place) (*value.Object, error) {
	state, err := s.scope.State(ctx, place)
	return s.execution.Redactor.Object(state), err
}
