package docgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// definitions holds each part of a schema once, under the name of its first use.
type definitions struct {
	all   *value.Object
	names map[string]string // by the JSON of the part
}

// define returns a reference to schema.
func (d *definitions) define(name string, schema *value.Object) *value.Object {
	text := value.JSON(schema)
	if d.names[text] == "" {
		name = strings.ReplaceAll(name, " ", ".")
		unique := name
		for i := 2; d.all.Has(unique); i++ {
			unique = fmt.Sprint(name, "-", i)
		}
		d.names[text] = unique
		d.all.Set(unique, schema)
	}
	return object("$ref", "#/definitions/"+d.names[text])
}

// shaper writes parameters as JSON Schema. It mirrors how package node conforms them.
type shaper struct {
	*definitions
	version     float64
	expressions bool // may stand for a value
	bare        bool // and need no leading "="
}

// members returns the keywords for an object that has params, and may have the ignored.
func (s shaper) members(path string, params []node.Param, ignored []string) *value.Object {
	properties, required := object(), list()
	for _, p := range params {
		switch {
		case p.In(s.version):
			properties.Set(p.Name, s.member(path+"."+p.Name, p))
			if p.Required {
				required = append(required, p.Name)
			}
		case !properties.Has(p.Name):
			properties.Set(p.Name, s.define("otherVersion", warning("It belongs to another version of this type, and has no effect in this one.")))
		}
	}
	for _, name := range ignored {
		properties.Set(name, s.member(name, node.Ignored(name)))
	}
	o := object("properties", properties, "additionalProperties", false)
	if len(required) > 0 {
		o.Set("required", required)
	}
	return o
}

// allowForm adds to the schema of a node's parameters how n8n's editor saves them. None of
// that is offered, since the plain way is shorter.
func (s shaper) allowForm(path string, params []node.Param, schema *value.Object) {
	properties := propertiesOf(schema)
	for _, p := range params {
		if !p.In(s.version) || !p.HasRows() {
			continue
		}
		path, rows, wrapped := path+"."+p.Name, p, object("type", "object")
		if p.Kind == node.Map {
			rows = node.Param{Kind: node.List, Of: &node.Param{Kind: node.Object, Fields: node.PairParams()}}
			wrapped.Merge(has(node.FormRows, object("type", "array")))
		}
		values := s.element(path+".rows", rows)
		values.Set("doNotSuggest", true)
		properties.Set(p.Name, s.define(path+".orRows", object(
			"description", Plain(p.Doc), "if", wrapped, "then", object("properties", object(node.FormRows, values), "additionalProperties", false), "else", properties.Get(p.Name),
		)))
	}
	options := object("doNotSuggest", true, "properties", properties.Clone(), "additionalProperties", false)
	properties.Set(node.FormOptions, s.define(path+".options", options))
	properties.Set(node.FormPicker, s.define("picker", object("doNotSuggest", true, "const", "")))
	for _, name := range []string{node.FormHost, node.FormKey} {
		properties.Set(name, s.member(name, node.Ignored(name)))
	}
}

func (s shaper) member(path string, p node.Param) *value.Object {
	if p.Ignored {
		return s.define("ignored", object("doNotSuggest", true))
	}
	o := object()
	if p.Doc != "" {
		o.Set("description", Plain(p.Doc))
	}
	if p.Default != nil {
		o.Set("default", p.Default)
	}
	o.Merge(s.shape(path, p, !p.Required))
	if p.Kind == node.String && p.Required && !p.KeepBlank && p.Choices == nil {
		o.Merge(object("pattern", `\S`, "patternErrorMessage", "It is required."))
	}
	return s.define(path, o)
}

func (s shaper) element(path string, p node.Param) *value.Object { return s.shape(path, p, false) }

// shape returns the keywords for p's value. Where it is optional, null and blank text
// leave it unset.
func (s shaper) shape(path string, p node.Param, optional bool) *value.Object {
	s.expressions = s.expressions && !p.Literal
	// takes allows a JSON type, and the text that may stand for it.
	takes := func(typ, quoted, expected string) *value.Object {
		types, texts := list(typ, "string"), []string{quoted}
		if optional {
			types, texts = append(types, "null"), append(texts, `^\s*$`)
		}
		if s.expressions {
			texts, expected = append(texts, "^="), expected+", or an expression"
		}
		if s.expressions && s.bare {
			texts = append(texts, `\{\{\s*\$`)
		}
		return object("type", slices.Compact(types), "pattern", strings.Join(texts, "|"), "patternErrorMessage", "Expected "+expected+".")
	}
	var o *value.Object
	switch p.Kind {
	case node.String:
		if p.Choices != nil {
			const nothing = `[^\s\S]`
			return object("anyOf", list(object("enum", spelled(p.Choices...)), takes("string", nothing, "one of "+strings.Join(p.Choices, ", "))))
		}
		// Numbers and booleans count as text, but naming their types would have editors offer them.
		refused := list("object", "array")
		if !optional {
			refused = append(refused, "null")
		}
		o = object("if", object("type", refused), "then", object("type", "string"))
	case node.Number, node.Integer:
		o = takes(string(p.Kind), `^\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*$`, "a number")
		if p.Max != 0 {
			o.Merge(object("minimum", value.Float(p.Min), "maximum", value.Float(p.Max)))
		}
	case node.Boolean:
		o = takes("boolean", `^\s*([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee])\s*$`, "true or false")
	case node.List:
		o = takes("array", `^\s*\[`, "a list")
		o.Set("items", s.element(path, *p.Of))
	case node.Map:
		o = takes("object", `^\s*\{`, "an object")
		o.Set("additionalProperties", s.element(path, *p.Of))
	case node.Object:
		o = takes("object", `^\s*\{`, "an object")
		o.Merge(s.members(path, p.Fields, nil))
	default:
		o = object()
	}
	return o
}

// spelled returns words, and the numbers and booleans that they are without their quotes.
func spelled(words ...string) []any {
	all := value.Strings(words)
	for _, word := range words {
		if n, ok := value.ParseNumber(word); ok {
			all = append(all, n)
		} else if word == "true" || word == "false" {
			all = append(all, word == "true")
		}
	}
	return all
}

// has matches an object whose member is there, and fits schema.
func has(member string, schema *value.Object) *value.Object {
	return object("required", list(member), "properties", object(member, schema))
}

// warning accepts anything, and has editors say something about it.
func warning(message string) *value.Object {
	return object("deprecationMessage", message, "doNotSuggest", true)
}

func propertiesOf(schema *value.Object) *value.Object {
	return schema.Get("properties").(*value.Object)
}

func object(pairs ...any) *value.Object { return value.NewObject(pairs...) }

func list(elements ...any) []any { return append([]any{}, elements...) }
