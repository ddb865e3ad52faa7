package value

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// RepeatedKey is a key that an object in JSON text has had before.
type RepeatedKey struct {
	// Path leads from the root to the key, which is its last segment.
	Path Path
	Line int
}

// RepeatedKeys finds the keys whose earlier values [Parse] drops. It stops where text is not JSON.
func RepeatedKeys(text string) []RepeatedKey {
	dec := jsontext.NewDecoder(bytes.NewBufferString(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var repeated []RepeatedKey
	// seen has the keys so far of the object that is open at each depth.
	seen := map[int]map[string]bool{}
	line, counted := 1, 0
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return repeated
		}
		depth := dec.StackDepth()
		if token.Kind() == '{' {
			seen[depth] = map[string]bool{}
		}
		container, length := dec.StackIndex(depth)
		isKey := container == '{' && length%2 == 1
		if !isKey {
			continue
		}
		key := token.String()
		if seen[depth][key] {
			offset := int(dec.InputOffset())
			line += strings.Count(text[counted:offset], "\n")
			counted = offset
			repeated = append(repeated, RepeatedKey{Path: slices.Collect(dec.StackPointer().Tokens()), Line: line})
		}
		seen[depth][key] = true
	}
}
