package journal

import (
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// An entry is a line of JSON: an object whose first key is its kind. This is a stored format.
const (
	// inputEntry has the first items, if any were given.
	inputEntry = "input"
	// startEntry has the key of a step with side effects, and its attempt.
	startEntry = "start"
	// noteEntry has the key of a step, with a name and a value.
	noteEntry = "note"
	// itemEntry has the key of a step, with the index of an input item and its result.
	itemEntry = "item"
	// stepEntry has the record of a finished step.
	stepEntry = "step"
	// workerEntry has a group of steps, with the worker that has their files.
	workerEntry = "anchor"
	// pauseEntry says that a segment has ended in good order. It is true if a step with side effects
	// has paused itself, and false if the segment has only waited or handed over between such steps.
	pauseEntry = "pause"
	// failEntry says that the execution has failed or was cancelled, so that any later segment is a retry.
	failEntry = "fail"
)

// An entry is written for two readers. People see it with its secrets masked, which needs no key.
// A resumed execution must see what an uninterrupted one would. So an entry that holds a secret has
// one more member, which is the exact entry, sealed.
const (
	sealedMember = "sealed"
	// secretsMember lists, in the exact entry, the secrets that it holds. They stay masked in a
	// later segment even if their credential has been replaced or deleted since.
	secretsMember = "secrets"
)

// buildEntry returns an entry with its data masked by a redactor, or the exact entry for nil.
type buildEntry func(*secret.Redactor) *value.Object

func sealLabel(executionID string) string { return "journal\x00" + executionID }

// InputEntry returns the line for an execution's first items.
func InputEntry(s *store.Store, e execution.Execution, items []value.Item, redactor *secret.Redactor) (string, error) {
	if items == nil {
		return "", nil
	}
	return encodeEntry(s, e, redactor, func(r *secret.Redactor) *value.Object {
		return value.NewObject(inputEntry, storedItems(items, r))
	})
}

func storedItems(items []value.Item, redactor *secret.Redactor) []any {
	return value.List(items, func(item value.Item) any { return redactor.Item(item).Stored() })
}

// encodeEntry returns the line for an entry of an execution.
func encodeEntry(s *store.Store, e execution.Execution, redactor *secret.Redactor, build buildEntry) (string, error) {
	exact := build(nil)
	secrets := redactor.Find(exact)
	if secrets == nil {
		return value.JSONLine(exact), nil
	}
	masked := build(redactor)
	// The credentials of a step of n8n's must not be stored in any form. If it goes on after a wait,
	// it gets the masked results of its finished items, which is also how n8n gets them.
	if e.Origin != execution.FromN8N {
		exact.Set(secretsMember, value.Strings(secrets))
		sealed, err := s.SealOwn(value.JSON(exact), sealLabel(e.ID))
		if err != nil {
			return "", fmt.Errorf("seal data that holds a secret: %w", err)
		}
		masked.Set(sealedMember, sealed)
	}
	return value.JSONLine(masked), nil
}

// parseExactEntry returns the entry of a line as it was before its secrets were masked.
func parseExactEntry(s *store.Store, executionID, line string) (*value.Object, error) {
	masked, err := parseObject(line)
	if err != nil {
		return nil, err
	}
	sealed, isSealed := masked.Get(sealedMember).(string)
	if !isSealed {
		return masked, nil
	}
	exact, err := s.Unseal(sealed, sealLabel(executionID))
	if err != nil {
		return nil, err
	}
	return parseObject(exact)
}

// parseObject returns nil for JSON that is not an object.
func parseObject(text string) (*value.Object, error) {
	v, err := value.ParseStored(text)
	parsed, _ := v.(*value.Object)
	return parsed, err
}
