package expr

import (
	"slices"
	"strings"
	"unicode"

	"github.com/nightherd-dev/nightherd/internal/security/taint"
)

// Reference is something that a script may read.
type Reference struct {
	Kind ReferenceKind
	// Name is that of the node, the variable or the type of credential. For the last
	// two it is empty if the script works it out.
	Name string
	// Field is the one top-level field of the items that is read, or empty for all.
	Field string
}

// ReferenceKind says what a [Reference] is to.
type ReferenceKind int

// The kinds of reference.
const (
	ToItem     ReferenceKind = iota // the current input item
	ToInput                         // any input item
	ToNode                          // the items of another node
	ToState                         // static or custom data
	ToAnything                      // all of those
	ToEnv
	ToCredential
)

// References returns those of each part that evaluating t gives.
func (t *Template) References() [][]Reference {
	all := make([][]Reference, len(t.segments))
	for i, s := range t.segments {
		if s.function != "" {
			all[i] = References(s.text)
		}
	}
	return all
}

// Sketch returns the parts that evaluating t would give if each expression gave v.
func (t *Template) Sketch(v any) Parts {
	parts := make(Parts, len(t.segments))
	for i, s := range t.segments {
		if parts[i].Value = s.text; s.function != "" {
			parts[i] = Part{Value: v, Evaluated: true, sketched: true}
		}
	}
	return parts
}

// Sketched reports whether any part only stands for what an expression will give.
func (ps Parts) Sketched() bool {
	return slices.ContainsFunc(ps, func(p Part) bool { return p.sketched })
}

// References finds what JavaScript may read, from the names in it. It errs towards
// too much: a name in a string or a comment counts, and so does the whole item
// wherever the use of a variable is not one of the plain forms.
func References(source string) (found []Reference) {
	for c := (cursor{source}); c.rest != ""; {
		name := c.word()
		if name == "" {
			c.rest = c.rest[1:]
		} else if r, ok := c.reference(name); ok {
			found = append(found, r)
		}
	}
	return found
}

// cursor reads on from a variable's name. It is passed by value, so whatever it
// reads is read again for the names in it.
type cursor struct{ rest string }

func (c cursor) reference(name string) (Reference, bool) {
	switch name {
	case "$json", "$data":
		return Reference{Kind: ToItem, Field: c.field()}, true
	case "$binary":
		return Reference{Kind: ToItem, Field: taint.Files}, true
	case "$input":
		if c.take(".item") {
			return Reference{Kind: ToItem, Field: c.itemField()}, true
		}
		return Reference{Kind: ToInput, Field: c.pickedField()}, true
	case "$thisItem", "$fromAI":
		return Reference{Kind: ToInput}, true
	case "$", "$items":
		if !c.take("(") {
			return Reference{Kind: ToAnything}, name != "$" // which ends many a pattern
		} else if node, ok := c.literal(); ok && name == "$" && c.take(")") {
			return Reference{Kind: ToNode, Name: node, Field: c.pickedField()}, !c.take(".isExecuted")
		} else if ok && (c.take(")") || c.take(",")) {
			return Reference{Kind: ToNode, Name: node}, true
		}
		return Reference{Kind: ToAnything}, true
	case "$node":
		if node := c.field(); node != "" && !c.take(".parameter") {
			return Reference{Kind: ToNode, Name: node, Field: c.itemField()}, true
		}
		return Reference{Kind: ToAnything}, true
	case "$item", "$parameter", "$evaluateExpression", "getNodeParameter", "globalThis":
		return Reference{Kind: ToAnything}, true
	case "eval", "Function": // which are also words of English
		return Reference{Kind: ToAnything}, c.take("(")
	case "this":
		return Reference{Kind: ToAnything}, strings.HasPrefix(c.rest, "[")
	case "$getWorkflowStaticData", "getWorkflowStaticData", "customData":
		return Reference{Kind: ToState}, true
	case "$env":
		return Reference{Kind: ToEnv, Name: c.field()}, true
	case "$credentials":
		return Reference{Kind: ToCredential, Name: c.field()}, true
	}
	return Reference{}, false
}

func (c *cursor) word() string {
	end := strings.IndexFunc(c.rest, func(r rune) bool {
		return r != '_' && r != '$' && r != '\\' && (r < unicode.MaxASCII && !unicode.IsLetter(r) && !unicode.IsDigit(r) || unicode.IsSpace(r))
	})
	if end < 0 {
		end = len(c.rest)
	}
	word := c.rest[:end]
	c.rest = c.rest[end:]
	return word
}

// take reads token, if that comes next. A dot may be JavaScript's "?.".
func (c *cursor) take(token string) bool {
	rest := strings.TrimLeft(c.rest, spaces)
	if token[0] == '.' {
		rest = strings.TrimPrefix(rest, "?")
	}
	rest, ok := strings.CutPrefix(rest, token)
	if ok && unicode.IsLetter(rune(token[len(token)-1])) && identifier(rest) != "" {
		return false // only the start of a name
	} else if ok {
		c.rest = rest
	}
	return ok
}

// literal reads a string that has no escapes and no substitutions.
func (c *cursor) literal() (string, bool) {
	for _, quote := range []string{`"`, "'", "`"} {
		if c.take(quote) {
			text, rest, closed := strings.Cut(c.rest, quote)
			c.rest = rest
			return text, closed && !strings.ContainsAny(text, `\{`)
		}
	}
	return "", false
}

// field reads .name or ["name"]. It gives "" for anything else, a method included.
func (c *cursor) field() (name string) {
	dot := c.take(".")
	if c.take("[") {
		if text, ok := c.literal(); ok && c.take("]") {
			name = text
		}
	} else if dot {
		name = c.word()
	}
	if after := *c; strings.Contains(name, `\`) || after.take("(") || after.take(".(") {
		return ""
	}
	return name
}

// itemField reads on from an item.
func (c *cursor) itemField() string {
	if c.take(".json") {
		return c.field()
	} else if c.take(".binary") {
		return taint.Files
	}
	return ""
}

// pickedField reads on from $input or $(…).
func (c *cursor) pickedField() string {
	if c.take(".item") || c.take(".first()") || c.take(".last()") || c.take(".all()[0]") {
		return c.itemField()
	}
	return ""
}
