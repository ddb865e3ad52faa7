package cloudcli

import "github.com/nightherd-dev/nightherd/internal/value"

// At returns the value at a path in a reply, or nil.
func At(v any, path ...string) any {
	found, _ := value.Path(path).Get(v)
	return found
}

// Text returns the text at a path in a reply, or "".
func Text(v any, path ...string) string {
	text, _ := At(v, path...).(string)
	return text
}

// List returns the list at a path in a reply, or nil.
func List(v any, path ...string) []any {
	list, _ := At(v, path...).([]any)
	return list
}

// Count returns the whole number at a path in a reply, or 0.
func Count(v any, path ...string) int64 {
	n, _ := At(v, path...).(value.Number)
	return int64(n.Float())
}
