package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Handing an item to JavaScript costs more than most expressions do. There are these two
// ways around it and [operation], each of which a test compares with the long way.

// plainPath recognises the likes of $json.a?.b["c d"][0], which need no JavaScript.
func plainPath(source string) value.Path {
	rest, ok := strings.CutPrefix(source, "$json")
	path := value.Path{}
	for ok && rest != "" {
		var key string
		key, rest, ok = cutKey(rest)
		path = append(path, key)
	}
	if !ok {
		return nil
	}
	return path
}

// cutKey reads one step of a path.
func cutKey(s string) (key, rest string, ok bool) {
	if strings.HasPrefix(s, "?.[") {
		s = s[2:]
	}
	if name, dotted := strings.CutPrefix(strings.TrimPrefix(s, "?"), "."); dotted {
		key = identifier(name)
		return key, name[len(key):], key != "" && !isDigit(key, 0)
	}
	key, rest, closed := strings.Cut(s[1:], "]")
	if s[0] != '[' || !closed || key == "" {
		return "", "", false
	}
	if n, err := strconv.ParseUint(key, 10, 31); err == nil {
		return key, rest, strconv.FormatUint(n, 10) == key // 010 is octal
	}
	quote := key[:1]
	key, closed = strings.CutSuffix(key[1:], quote)
	return key, rest, closed && (quote == `"` || quote == "'") && !strings.ContainsAny(key, quote+"\\\r\n")
}

// maxFields is how many fields are worth passing one by one.
const maxFields = 8

// narrowed is an expression that reads only some fields of $json, as a function that
// takes the index and then their values.
type narrowed struct {
	fields   []string
	function string
}

// narrow returns nil if code uses $json in any other way than $json.name.
func narrow(code string) *narrowed {
	n := &narrowed{}
	var params, members string
	for _, after := range strings.Split(code, "$json")[1:] {
		after, dotted := strings.CutPrefix(after, ".")
		name := after[:wordLength(after)]
		if !dotted || name == "" || name != identifier(name) || name == "__proto__" || strings.HasPrefix(after[len(name):], `\`) {
			return nil
		}
		if !slices.Contains(n.fields, name) {
			if n.fields = append(n.fields, name); len(n.fields) > maxFields {
				return nil
			}
			params += fmt.Sprintf(", __%d", len(n.fields))
			members += fmt.Sprintf("%q: __%d, ", name, len(n.fields))
		}
	}
	if n.fields == nil {
		return nil
	}
	n.function = "(__index" + params + ") => __expression(__index, ($json) => (" + code + "\n), {" + members + "})"
	return n
}

// arguments returns what to call the function with, or nil if a field is anything but
// a text, a finite number or a boolean.
func (n *narrowed) arguments(index int, json *value.Object) []any {
	args := append(make([]any, 0, 1+len(n.fields)), index)
	for _, name := range n.fields {
		v, ok := primitive(json.Get(name))
		if !ok {
			return nil
		}
		args = append(args, v)
	}
	return args
}
