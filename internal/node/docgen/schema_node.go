package docgen

import (
	"regexp"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// nodeSchema returns the schema of a node of any of the types.
func (s schemaBuilder) nodeSchema(types node.Types, typeName *value.Object) *value.Object {
	schema := s.objectSchema("node", nodeFields(), workflow.IgnoredInNode)
	cases := list(object("properties", object("type", typeName)))
	for _, t := range types {
		isThisType := object("enum", value.Strings(acceptedNames(t)))
		if t.AnyScope {
			isThisType = nameInAnyScope(t)
		}
		cases = append(cases, object("if", hasProperty("type", isThisType), "then", s.typeSchema(t)))
	}
	schema.Set("type", "object")
	// A disabled node never runs, so its type and parameters are not checked.
	schema.Set("if", hasProperty("disabled", quotedOrNot("true")))
	schema.Set("else", object("allOf", cases))
	return schema
}

// nodeFields describes the fields that every node has.
func nodeFields() []node.Param {
	anything := &node.Param{Kind: node.Any}
	return []node.Param{
		// An editor shows only one description, so this field has none and that of the chosen type shows.
		{Name: "type", Kind: node.String, Required: true},
		{Name: "name", Kind: node.String, Doc: "What connections and expressions call it. The default is its type."},
		{Name: "typeVersion", Kind: node.Number, Doc: "The version of its type. The default is the newest."},
		{Name: "parameters", Kind: node.Map, Of: anything, Doc: "The settings of its type."},
		{Name: "credentials", Kind: node.Map, Of: anything, Doc: "The stored credentials that it uses, by their type."},
		{
			Name: "onError", Kind: node.String, Default: string(workflow.Stop),
			Choices: []string{string(workflow.Stop), string(workflow.ContinueRegular), string(workflow.ContinueErrorOutput)},
			Doc:     "Whether a failed item ends the execution, goes on, or goes to a further output.",
		},
		{Name: "continueOnFail", Kind: node.Boolean, Doc: "The same as `onError: continueRegularOutput`."},
		{Name: "retryOnFail", Kind: node.Boolean, Doc: "Try again after a failure, or after a crash."},
		{Name: "maxTries", Kind: node.Number, Default: value.Int(3), Doc: "With retryOnFail, from 2 to 5."},
		{Name: "waitBetweenTries", Kind: node.Number, Default: value.Int(1000), Doc: "In milliseconds, up to 5000."},
		{Name: "runsOn", Kind: node.Any, Doc: "A label, or a list of them, that its worker must have."},
		{Name: "executeOnce", Kind: node.Boolean, Doc: "Handle only the first item."},
		{Name: "alwaysOutputData", Kind: node.Boolean, Doc: "Give one empty item in place of none."},
		{Name: "disabled", Kind: node.Boolean, Doc: "Pass the input on."},
		{
			Name: "expressions", Kind: node.List, Of: anything,
			Doc: "The only fields that are evaluated, as in `parameters.args[0]`. All other text is then data.",
		},
		{Name: "position", Kind: node.List, Of: &node.Param{Kind: node.Number}, Doc: "Its place on the canvas, as [x, y]."},
		{Name: "source", Kind: node.Any, Doc: "Written by the compiler of the short form."},
		{Name: "id", Kind: node.String, Doc: "Given by n8n's editor."},
		{Name: "webhookId", Kind: node.String, Doc: "Given by n8n's editor."},
	}
}

// acceptedNames returns the names by which a workflow may refer to a type.
func acceptedNames(t *node.Type) []string {
	names := []string{t.ShortName(), t.Name}
	if t.Form != nil {
		names = append(names, node.Package+"."+t.ShortName())
	}
	return slices.Compact(names)
}

// nameInAnyScope matches a type's name with or without an npm scope, such as @someone/, before it.
func nameInAnyScope(t *node.Type) *value.Object {
	return object("type", "string", "pattern", "(^|/)"+regexp.QuoteMeta(t.Name)+"$")
}

// typeNameSchema matches the name of any of the types.
func typeNameSchema(types node.Types) *value.Object {
	var names, summaries []string
	var scopedNames []any
	for _, t := range types {
		for _, name := range acceptedNames(t) {
			names = append(names, name)
			summaries = append(summaries, Plain(t.Summary))
		}
		if t.AnyScope {
			scopedNames = append(scopedNames, nameInAnyScope(t))
		}
	}
	exactNames := object("enum", value.Strings(names), "enumDescriptions", value.Strings(summaries))
	return object("anyOf", append(list(exactNames), scopedNames...))
}

// typeSchema returns the rules that hold for the nodes of one type.
func (s schemaBuilder) typeSchema(t *node.Type) *value.Object {
	versions := slices.Sorted(slices.Values(t.Versions))
	credentials := s.credentialsSchema(t)
	parameters := s.parametersByVersion(t, versions)
	knownVersion := object("enum", numbers(versions))
	notANumber := object("not", object("type", "number"))
	return s.define(t.ShortName(), object("allOf", list(parameters), "properties", object(
		"type", object("description", Plain(t.Summary)),
		"typeVersion", object("anyOf", list(knownVersion, notANumber)),
		"credentials", credentials,
	)))
}

func (s schemaBuilder) credentialsSchema(t *node.Type) *value.Object {
	optional := object("const", true, "description", "A run may start without it.")
	reference := s.define("credential", object(
		"description", "A name from `nightherd credentials list`, alone or as {\"name\": …}.",
		"type", list("object", "string", "number"),
		"properties", object("name", object(), "optional", optional),
		"anyOf", list(object("required", list("name")), object("required", list("optional"))),
	))
	properties := object()
	for _, typ := range t.Credentials {
		properties.Set(typ, reference)
	}
	if t.Form != nil {
		properties.Set(node.FormCredential, s.ignoredSchema())
	}
	return object("properties", properties, "additionalProperties", false)
}

// parametersByVersion returns a schema that checks a node's parameters against those of its
// typeVersion. The versions must be sorted. A node that names none has the newest.
func (s schemaBuilder) parametersByVersion(t *node.Type, versions []float64) *value.Object {
	// Consecutive versions often have the same parameters, and then share one schema.
	type group struct {
		versions []string
		schema   *value.Object
	}
	var groups []group
	for _, version := range versions {
		s.version = version
		schema := s.parametersSchema(t)
		if len(groups) == 0 || value.JSON(schema) != value.JSON(groups[len(groups)-1].schema) {
			groups = append(groups, group{schema: schema})
		}
		current := &groups[len(groups)-1]
		current.versions = append(current.versions, string(value.Float(version)))
	}

	newest := len(groups) - 1
	schema := groups[newest].schema
	for _, older := range groups[:newest] {
		schema = object("if", hasProperty("typeVersion", quotedOrNot(older.versions...)), "then", older.schema, "else", schema)
	}
	return schema
}

// parameterSet is the schema of a node's "parameters" object, or of one case of it.
type parameterSet struct {
	schema *value.Object
	// required is true if the schema refuses an empty object.
	required bool
}

// parametersSchema returns the part of a node's schema that is about its parameters.
func (s schemaBuilder) parametersSchema(t *node.Type) *value.Object {
	s.allowExpressions = true
	s.allowBareExpressions = t.Effects && !t.N8nExpressions

	var parameters parameterSet
	switch {
	case t.Operations == nil:
		parameters = s.fixedParameters(t, t.ShortName(), t.Params)
	case t.Resources() == nil:
		parameters = s.parametersByOperation(t, "")
	default:
		parameters = s.parametersByChoice(t, t.Selectors("")[0], func(resource string) parameterSet {
			return s.parametersByOperation(t, resource)
		})
	}
	schema := object("properties", object("parameters", parameters.schema))
	if parameters.required {
		schema.Set("required", list("parameters"))
		// In YAML, `parameters:` with nothing after it is null.
		schema.Set("not", hasProperty("parameters", object("type", "null")))
	}
	return schema
}

// fixedParameters accepts exactly the given parameters, and trustInput, which every node has.
func (s schemaBuilder) fixedParameters(t *node.Type, name string, params []node.Param) parameterSet {
	trust := node.Param{
		Name: node.TrustInput, Kind: node.Boolean, Literal: true,
		Doc: "Lets [untrusted data](untrusted-data.md) be a command or a path in this node.",
	}
	params = append(slices.Clone(params), trust)
	schema := s.objectSchema(name, params, nil)
	if t.Form != nil {
		s.allowEditorFormat(name, params, schema)
	}
	return parameterSet{schema: s.define(name+".parameters", schema), required: schema.Has("required")}
}

// parametersByOperation accepts the parameters of whichever operation of a resource is chosen.
// The resource is "" for a type that has none.
func (s schemaBuilder) parametersByOperation(t *node.Type, resource string) parameterSet {
	selectors := t.Selectors(resource)
	operationSelector := selectors[len(selectors)-1]
	operationSelector.Doc = "" // An editor then shows the summary of the chosen operation.
	return s.parametersByChoice(t, operationSelector, func(name string) parameterSet {
		index := slices.IndexFunc(t.Operations, func(op node.Operation) bool { return op.Resource == resource && op.Name == name })
		op := t.Operations[index]
		chosen := []node.Param{{Name: "operation", Kind: node.Any, Doc: op.Summary}}
		if resource != "" {
			chosen = append(chosen, selectors[0])
		}
		return s.fixedParameters(t, t.ShortName()+" "+operationTitle(op), slices.Concat(chosen, op.Params, t.Params))
	})
}

// parametersByChoice accepts the parameters that go with the value of a selector, such as resource.
func (s schemaBuilder) parametersByChoice(t *node.Type, selector node.Param, parametersOf func(choice string) parameterSet) parameterSet {
	schema := s.objectSchema(t.ShortName(), []node.Param{selector}, nil)
	schema.Delete("additionalProperties")
	required := selector.Required
	cases := list()
	for _, choice := range selector.Choices {
		parameters := parametersOf(choice)
		if choice == selector.Default {
			required = parameters.required
		}
		cases = append(cases, object("if", isChosen(selector, choice), "then", parameters.schema))
	}
	schema.Set("allOf", cases)
	return parameterSet{schema: schema, required: required}
}

// isChosen matches the parameters in which a selector has the given value. The default counts as
// chosen unless another value is.
func isChosen(selector node.Param, choice string) *value.Object {
	if choice != selector.Default {
		return hasProperty(selector.Name, object("const", choice))
	}
	others := slices.DeleteFunc(slices.Clone(selector.Choices), func(other string) bool { return other == choice })
	if len(others) == 0 {
		return object()
	}
	return object("not", hasProperty(selector.Name, object("enum", value.Strings(others))))
}
