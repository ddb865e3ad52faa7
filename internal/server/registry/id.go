package registry

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	idCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	maxIDLength  = 150
	// maxChosenIDLength leaves room for an author's namespace in front of the id.
	maxChosenIDLength = 100
)

// checkID refuses an id that a stored workflow cannot have.
func checkID(id string) error {
	parts := strings.SplitN(id, auth.NamespaceSeparator, 2)
	malformed := func(part string) bool { return part == "" || strings.Trim(part, idCharacters) != "" }
	if len(id) > maxIDLength || slices.ContainsFunc(parts, malformed) {
		const expected = "expected up to %d letters, digits, - and _, after an author's name and ~ if there is one"
		return invalid("id", fmt.Errorf(expected, maxIDLength))
	}
	return nil
}

// ChooseID returns an id for a document: its own, one made from its name, or else a random one.
func ChooseID(document any) string {
	// The command `n8n export:workflow` writes a list, even of one workflow.
	if list, _ := document.([]any); len(list) == 1 {
		document = list[0]
	}
	fields, _ := document.(*value.Object)
	if id := toID(value.Text(fields.Get("id"))); id != "" {
		return id
	}
	if id := toID(strings.ToLower(value.Text(fields.Get("name")))); id != "" {
		return id
	}
	return shortHash(rand.Text())
}

// toID keeps the runs of characters that an id can have, and joins them with hyphens. A text that is
// not ASCII may lose all that tells it from others, so its id ends with a hash.
func toID(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !strings.ContainsRune(idCharacters, r) })
	id := strings.Join(words, "-")
	if !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return id[:min(len(id), maxChosenIDLength)]
	}
	suffix := "-" + shortHash(text)[:8]
	id = id[:min(len(id), maxChosenIDLength-len(suffix))]
	return strings.TrimLeft(id+suffix, "-")
}
