package httprequest

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// encodeForm writes a query or a form. A nested object is written as a[b]=1, and listStyle is a
// value of the option queryParameterArrays.
func encodeForm(fields *value.Object, listStyle string) string {
	var pairs []string
	for name, v := range fields.All() {
		pairs = appendPairs(pairs, name, v, listStyle)
	}
	return strings.ReplaceAll(strings.Join(pairs, "&"), "+", "%20")
}

// appendPairs appends an escaped name=value for each plain value in v.
func appendPairs(pairs []string, name string, v any, listStyle string) []string {
	switch v := v.(type) {
	case *value.Object:
		for key, member := range v.All() {
			pairs = appendPairs(pairs, name+"["+key+"]", member, listStyle)
		}
	case []any:
		for i, element := range v {
			pairs = appendPairs(pairs, elementName(name, i, listStyle), element, listStyle)
		}
	default:
		pairs = append(pairs, url.QueryEscape(name)+"="+url.QueryEscape(value.Text(v)))
	}
	return pairs
}

func elementName(list string, index int, listStyle string) string {
	switch listStyle {
	case "repeat":
		return list
	case "brackets":
		return list + "[]"
	}
	return fmt.Sprintf("%s[%d]", list, index)
}

// parseForm reads a=1&b=2. Unlike [url.ParseQuery], it keeps the order of the fields, and accepts
// a % that escapes nothing.
func parseForm(text string) *value.Object {
	fields := &value.Object{}
	for pair := range strings.SplitSeq(strings.TrimPrefix(text, "?"), "&") {
		if pair == "" {
			continue
		}
		name, v, _ := strings.Cut(pair, "=")
		fields.Set(unescapeLeniently(name), unescapeLeniently(v))
	}
	return fields
}

func unescapeLeniently(text string) string {
	plain, err := url.QueryUnescape(text)
	if err != nil {
		return strings.ReplaceAll(text, "+", " ")
	}
	return plain
}
