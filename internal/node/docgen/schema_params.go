package docgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// These patterns match the text that may be written in place of a value.
const (
	blankPattern          = `^\s*$`
	numberPattern         = `^\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*$`
	booleanPattern        = `^\s*([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee])\s*$`
	listPattern           = `^\s*\[`
	objectPattern         = `^\s*\{`
	expressionPattern     = `^=`
	bareExpressionPattern = `\{\{\s*\$`
	matchesNothing        = `[^\s\S]`
)

// definitions holds the named parts of a schema. Equal parts are stored once, under the first name.
type definitions struct {
	all   *value.Object
	names map[string]string // the name of each part, by its JSON
}

// define stores a schema, unless an equal one is stored already, and returns a reference to it.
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

// schemaBuilder turns the descriptions of parameters into JSON Schema. It must accept whatever
// [node.Conform] accepts. It is passed by value, so a method's changes to its settings apply only
// to the part of the schema that the method builds.
type schemaBuilder struct {
	*definitions
	// version is the version of the node type that is being described.
	version float64
	// allowExpressions lets an expression be written in place of a value.
	allowExpressions bool
	// allowBareExpressions lets such an expression do without its leading "=".
	allowBareExpressions bool
	// isShortForm makes any text with braces an expression.
	isShortForm bool
}

// objectSchema returns the schema of an object that has params, and may also have the ignored
// fields. path is used to name the definitions that it adds.
func (s schemaBuilder) objectSchema(path string, params []node.Param, ignored []string) *value.Object {
	properties := object()
	required := list()
	for _, p := range params {
		switch {
		case p.In(s.version):
			properties.Set(p.Name, s.propertySchema(path+"."+p.Name, p))
			if p.Required {
				required = append(required, p.Name)
			}
		case !properties.Has(p.Name):
			otherVersion := warning("It belongs to another version of this type, and has no effect in this one.")
			properties.Set(p.Name, s.define("otherVersion", otherVersion))
		}
	}
	for _, name := range ignored {
		properties.Set(name, s.ignoredSchema())
	}
	schema := object("properties", properties, "additionalProperties", false)
	if len(required) > 0 {
		schema.Set("required", required)
	}
	return schema
}

// allowEditorFormat extends the schema of a node's parameters to the format in which n8n's editor
// saves them. Editors are told not to suggest that format, because the plain one is shorter.
func (s schemaBuilder) allowEditorFormat(path string, params []node.Param, schema *value.Object) {
	properties := propertiesOf(schema)
	for _, p := range params {
		if p.In(s.version) && p.HasRows() {
			properties.Set(p.Name, s.plainOrRows(path+"."+p.Name, p, properties.Get(p.Name)))
		}
	}
	options := object("doNotSuggest", true, "properties", properties.Clone(), "additionalProperties", false)
	properties.Set(node.FormOptions, s.define(path+".options", options))
	properties.Set(node.FormPicker, s.define("picker", object("doNotSuggest", true, "const", "")))
	properties.Set(node.FormHost, s.ignoredSchema())
	properties.Set(node.FormKey, s.ignoredSchema())
}

// plainOrRows accepts a list or a map either in its plain form, or as n8n's editor saves it: an
// object that holds a list of rows.
func (s schemaBuilder) plainOrRows(path string, p node.Param, plainSchema any) *value.Object {
	rows := p
	isRows := object("type", "object")
	if p.Kind == node.Map {
		rows = node.Param{Kind: node.List, Of: &node.Param{Kind: node.Object, Fields: node.PairParams()}}
		isRows.Merge(hasProperty(node.FormRows, object("type", "array")))
	}
	rowsSchema := s.elementSchema(path+".rows", rows)
	rowsSchema.Set("doNotSuggest", true)
	return s.define(path+".orRows", object(
		"description", Plain(p.Doc),
		"if", isRows,
		"then", object("properties", object(node.FormRows, rowsSchema), "additionalProperties", false),
		"else", plainSchema,
	))
}

// ignoredSchema accepts any value, for a field that editors should not suggest.
func (s schemaBuilder) ignoredSchema() *value.Object {
	return s.define("ignored", object("doNotSuggest", true))
}

// propertySchema returns a reference to the schema of one field of an object.
func (s schemaBuilder) propertySchema(path string, p node.Param) *value.Object {
	if p.Ignored {
		return s.ignoredSchema()
	}
	schema := object()
	if p.Doc != "" {
		schema.Set("description", Plain(p.Doc))
	}
	if p.Default != nil {
		schema.Set("default", p.Default)
	}
	schema.Merge(s.valueSchema(path, p, !p.Required))
	if p.Kind == node.String && p.Required && !p.KeepBlank && p.Choices == nil {
		schema.Set("pattern", `\S`)
		schema.Set("patternErrorMessage", "It is required.")
	}
	return s.define(path, schema)
}

// elementSchema returns the schema of an element of a list or a map, which is never optional.
func (s schemaBuilder) elementSchema(path string, p node.Param) *value.Object {
	return s.valueSchema(path, p, false)
}

// valueSchema returns the schema of p's value. An optional value may also be null or blank text,
// which both leave it unset.
func (s schemaBuilder) valueSchema(path string, p node.Param, optional bool) *value.Object {
	if p.Literal {
		s.allowExpressions = false
	}
	switch p.Kind {
	case node.String:
		return s.stringSchema(p, optional)
	case node.Number, node.Integer:
		schema := s.typeOrText(string(p.Kind), numberPattern, "a number", optional)
		if p.Max != 0 {
			schema.Set("minimum", value.Float(p.Min))
			schema.Set("maximum", value.Float(p.Max))
		}
		return schema
	case node.Boolean:
		return s.typeOrText("boolean", booleanPattern, "true or false", optional)
	case node.List:
		schema := s.typeOrText("array", listPattern, "a list", optional)
		schema.Set("items", s.elementSchema(path, *p.Of))
		return schema
	case node.Map:
		schema := s.typeOrText("object", objectPattern, "an object", optional)
		schema.Set("additionalProperties", s.elementSchema(path, *p.Of))
		return schema
	case node.Object:
		schema := s.typeOrText("object", objectPattern, "an object", optional)
		schema.Merge(s.objectSchema(path, p.Fields, nil))
		return schema
	}
	return object()
}

func (s schemaBuilder) stringSchema(p node.Param, optional bool) *value.Object {
	if p.Choices != nil {
		blankOrExpression := s.typeOrText("string", matchesNothing, "one of "+strings.Join(p.Choices, ", "), optional)
		return object("anyOf", list(quotedOrNot(p.Choices...), blankOrExpression))
	}
	// Numbers and booleans are accepted as text too. The schema lists the types that are refused
	// instead, because editors would suggest values of every type that it lists as allowed.
	refused := list("object", "array")
	if !optional {
		refused = append(refused, "null")
	}
	return object("if", object("type", refused), "then", object("type", "string"))
}

// typeOrText accepts a value of a JSON type, or text that matches pattern, such as a number in
// quotes. expected describes the value, for the message that an editor shows about other text.
func (s schemaBuilder) typeOrText(jsonType, pattern, expected string, optional bool) *value.Object {
	types := slices.Compact(list(jsonType, "string"))
	patterns := []string{pattern}
	if optional {
		types = append(types, "null")
		patterns = append(patterns, blankPattern)
	}
	if s.allowExpressions {
		patterns = append(patterns, expressionPattern)
		expected += ", or an expression"
	}
	if s.allowExpressions && s.isShortForm {
		patterns = append(patterns, `\{\{`)
	}
	if s.allowExpressions && s.allowBareExpressions {
		patterns = append(patterns, bareExpressionPattern)
	}
	return object("type", types, "pattern", strings.Join(patterns, "|"), "patternErrorMessage", "Expected "+expected+".")
}

// quotedOrNot matches any of the words. One that reads as a number or a boolean also matches
// without its quotes.
func quotedOrNot(words ...string) *value.Object {
	accepted := value.Strings(words)
	for _, word := range words {
		if number, ok := value.ParseNumber(word); ok {
			accepted = append(accepted, number)
		}
		if word == "true" || word == "false" {
			accepted = append(accepted, word == "true")
		}
	}
	return object("enum", accepted)
}

// hasProperty matches an object that has the named field, with a value that fits schema.
func hasProperty(name string, schema *value.Object) *value.Object {
	return object("required", list(name), "properties", object(name, schema))
}

// warning accepts any value, but makes editors show a message about it.
func warning(message string) *value.Object {
	return object("deprecationMessage", message, "doNotSuggest", true)
}

func propertiesOf(schema *value.Object) *value.Object {
	return schema.Get("properties").(*value.Object)
}

func object(pairs ...any) *value.Object { return value.NewObject(pairs...) }

// list returns a JSON array, which is never nil.
func list(elements ...any) []any { return append([]any{}, elements...) }
