package journal

import (
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// An entry is written for two readers. People see it with its secrets masked, which needs no key.
// A resumed execution must see what an uninterrupted one would. So an entry that holds a secret has
// one more member, which is the exact entry, sealed. This is a stored format.
const (
	sealedMember = "sealed"
	// secretsMember lists, in the exact entry, the secrets that it holds. They stay masked in a
	// later leg even if their credential has been replaced or deleted since.
	secretsMember = "secrets"
)

// entry returns an entry of the journal with its data masked by a redactor, or exact for nil.
type entry func(*secret.Redactor) *value.Object

func sealLabel(execution string) string { return "journal\x00" + execution }

// encode returns the line for an entry of an execution.
func encode(s *store.Store, e store.Execution, redactor *secret.Redactor, build entry) (string, error) {
	exact := build(nil)
	secrets := redactor.Find(exact)
	if secrets == nil {
		return value.JSON(exact) + "\n", nil
	}
	masked := build(redactor)
	// A step of n8n's is never resumed, and its credentials must not be stored in any form.
	if e.Mode != store.StepMode {
		exact.Set(secretsMember, value.Strings(secrets))
		sealed, err := s.SealOwn(value.JSON(exact), sealLabel(e.ID))
		if err != nil {
			return "", fmt.Errorf("seal data that holds a secret: %w", err)
		}
		masked.Set(sealedMember, sealed)
	}
	return value.JSON(masked) + "\n", nil
}

// unseal returns the exact form of an entry that has been read.
func unseal(s *store.Store, execution string, masked *value.Object) (*value.Object, error) {
	sealed, isSealed := masked.Get(sealedMember).(string)
	if !isSealed {
		return masked, nil
	}
	exact, err := s.Unseal(sealed, sealLabel(execution))
	if err != nil {
		return nil, err
	}
	return parseEntry(exact)
}

func parseEntry(line string) (*value.Object, error) {
	v, err := value.ParseStored(line)
	parsed, _ := v.(*value.Object)
	return parsed, err
}

func storedItems(items []value.Item, redactor *secret.Redactor) []any {
	return value.List(items, func(item value.Item) any { return redactor.Item(item).Stored() })
}
