package docgen

import (
	"regexp"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Schema returns the JSON Schema of a workflow file, for editors. It is draft-07, with
// a few of VS Code's own keywords, which other validators ignore.
//
// It accepts what loading accepts, and more: it knows nothing of the wiring, or of a
// type's own checks. Cases are told apart by "if", not by "oneOf", so that an editor
// reports the one mistake and offers only what fits.
func Schema(types node.Types) *value.Object {
	s := shaper{definitions: &definitions{all: object(), names: map[string]string{}}}
	names := s.define("type", typeNames(types))
	oneNode := s.define("node", s.node(types, names))
	whole := s.workflow(oneNode)
	// Until a file has either key, an editor is to offer both.
	undecided := object("type", "object", "properties", object("nodes", propertiesOf(whole).Get("nodes"), "type", names), "required", list("nodes"))
	either := s.define("workflowOrNode", object(
		"if", object("required", list("nodes")), "then", s.define("workflow", whole),
		"else", object("if", object("required", list("type")), "then", oneNode, "else", undecided),
	))
	return object(
		"$schema", "http://json-schema.org/draft-07/schema#", "title", "nightherd workflow",
		"if", object("type", "array"), "then", object("minItems", value.Int(1), "items", either), "else", either,
		"definitions", s.all,
	)
}

func (s shaper) workflow(oneNode any) *value.Object {
	whole := s.members("workflow", []node.Param{
		{Name: "id", Kind: node.String, Doc: "What other workflows, and a server, know it by."},
		{Name: "name", Kind: node.String, Doc: "Its name, for people."},
		{Name: "staticData", Kind: node.Map, Of: &node.Param{Kind: node.Any}, Doc: "What the workflow remembers until it has stored something else."},
		{Name: "pinData", Kind: node.Any, Doc: "For each node, by name, the items that it gives in `run --pinned`."},
	}, workflow.IgnoredInWorkflow)
	settings := s.members("settings", []node.Param{
		{Name: "executionOrder", Kind: node.String, Choices: []string{"v0", "v1"}, Doc: "With v1, a branch is finished before the next. Otherwise nodes run level by level."},
		{Name: "executionTimeout", Kind: node.Number, Doc: "The most seconds that an execution may take."},
		{Name: "timezone", Kind: node.String, Doc: "Where the workflow's clocks are, such as Europe/Berlin."},
		{Name: "errorWorkflow", Kind: node.String, Doc: "The id of the workflow to run when this one fails."},
		{Name: "credentials", Kind: node.Map, Of: &node.Param{Kind: node.Any}, Doc: "Stored credentials for nodes that name none, by type."},
		{Name: "budget", Kind: node.Object, Doc: "The most that the agents of an execution may spend.", Fields: []node.Param{
			{Name: "usd", Kind: node.Number, Min: budget.MinUSD, Max: budget.MaxUSD, Doc: "In US dollars."},
			{Name: "tokens", Kind: node.Number, Min: 1, Max: budget.MaxTokens, Doc: "In tokens."},
		}},
		{Name: "concurrency", Kind: node.Object, Doc: "How many of its executions a server runs at a time.", Fields: []node.Param{
			{Name: "limit", Kind: node.Integer, Min: 1, Max: 1e6, Default: value.Int(1), Doc: "The most that run at a time."},
			{Name: "key", Kind: node.String, Doc: "An expression on the trigger's item. The limit holds for each of its values."},
		}},
	}, workflow.IgnoredInSettings)
	target := node.Param{Kind: node.Object, Fields: []node.Param{
		{Name: "node", Kind: node.String, Required: true, Doc: "The name of the node that gets the items."},
		{Name: "index", Kind: node.Number, Doc: "Which of its inputs, counted from 0."},
		{Name: "type", Kind: node.String, Choices: []string{"main"}, Doc: "The kind of connection."},
	}}
	wires := object("type", list("object", "null"), "additionalProperties", false, "patternProperties", object("^ai_", object()), "properties", object(
		"main", object("description", "A list of targets for each output.", "type", list("array", "null"),
			"items", object("type", list("array", "null"), "items", s.element("target", target))),
	))
	properties := propertiesOf(whole)
	properties.Set("nodes", object("description", "The workflow's nodes.", "type", "array", "minItems", value.Int(1), "maxItems", value.Int(workflow.MaxNodes), "items", oneNode))
	properties.Set("connections", object("description", "Where each node's outputs lead, by its name. Without this, the nodes run in the order listed.",
		"type", list("object", "null"), "additionalProperties", wires))
	properties.Set("settings", settings)
	// Every release of n8n adds bookkeeping of its own.
	stranger := warning("Unknown field; it has no effect.")
	settings.Merge(object("description", "What holds for the whole workflow.", "type", list("object", "null"), "additionalProperties", stranger))
	whole.Merge(object("type", "object", "additionalProperties", stranger))
	return whole
}

func (s shaper) node(types node.Types, names any) *value.Object {
	o := s.members("node", []node.Param{
		{Name: "type", Kind: node.String, Required: true}, // an editor shows one description, which is to be the type's own
		{Name: "name", Kind: node.String, Doc: "What connections and expressions call it. The default is its type."},
		{Name: "typeVersion", Kind: node.Number, Doc: "The version of its type. The default is the newest."},
		{Name: "parameters", Kind: node.Map, Of: &node.Param{Kind: node.Any}, Doc: "The settings of its type."},
		{Name: "credentials", Kind: node.Map, Of: &node.Param{Kind: node.Any}, Doc: "The stored credentials that it uses, by their type."},
		{Name: "onError", Kind: node.String, Doc: "Whether a failed item ends the execution, goes on, or goes to a further output.", Default: string(workflow.Stop),
			Choices: []string{string(workflow.Stop), string(workflow.ContinueRegular), string(workflow.ContinueErrorOutput)}},
		{Name: "continueOnFail", Kind: node.Boolean, Doc: "The same as `onError: continueRegularOutput`."},
		{Name: "retryOnFail", Kind: node.Boolean, Doc: "Try again after a failure, or after a crash."},
		{Name: "maxTries", Kind: node.Number, Default: value.Int(3), Doc: "With retryOnFail, from 2 to 5."},
		{Name: "waitBetweenTries", Kind: node.Number, Default: value.Int(1000), Doc: "In milliseconds, up to 5000."},
		{Name: "runsOn", Kind: node.Any, Doc: "A label, or a list of them, that its worker must have."},
		{Name: "executeOnce", Kind: node.Boolean, Doc: "Handle only the first item."},
		{Name: "alwaysOutputData", Kind: node.Boolean, Doc: "Give one empty item in place of none."},
		{Name: "disabled", Kind: node.Boolean, Doc: "Pass the input on."},
		{Name: "expressions", Kind: node.List, Of: &node.Param{Kind: node.Any}, Doc: "The only fields that are evaluated, as in `parameters.args[0]`. All other text is then data."},
		{Name: "position", Kind: node.List, Of: &node.Param{Kind: node.Number}, Doc: "Its place on the canvas, as [x, y]."},
		{Name: "id", Kind: node.String, Doc: "Given by n8n's editor."},
		{Name: "webhookId", Kind: node.String, Doc: "Given by n8n's editor."},
	}, workflow.IgnoredInNode)
	cases := list(object("properties", object("type", names)))
	for _, t := range types {
		named := object("enum", value.Strings(spellings(t)))
		if t.AnyScope {
			named = object("type", "string", "pattern", scoped(t))
		}
		cases = append(cases, object("if", has("type", named), "then", s.nodeOf(t)))
	}
	// Nothing can be wrong with a node that is not going to run.
	o.Merge(object("type", "object", "if", has("disabled", object("enum", spelled("true"))), "else", object("allOf", cases)))
	return o
}

func spellings(t *node.Type) []string {
	names := []string{t.ShortName(), t.Name}
	if t.Form != nil {
		names = append(names, node.Package+"."+t.ShortName())
	}
	return slices.Compact(names)
}

func scoped(t *node.Type) string { return "(^|/)" + regexp.QuoteMeta(t.Name) + "$" }

func typeNames(types node.Types) *value.Object {
	var names, summaries []string
	var others []any
	for _, t := range types {
		for _, name := range spellings(t) {
			names, summaries = append(names, name), append(summaries, Plain(t.Summary))
		}
		if t.AnyScope {
			others = append(others, object("type", "string", "pattern", scoped(t)))
		}
	}
	return object("anyOf", append(list(object("enum", value.Strings(names), "enumDescriptions", value.Strings(summaries))), others...))
}

// nodeOf returns what holds for a node of one type.
func (s shaper) nodeOf(t *node.Type) any {
	reference := s.define("credential", object(
		"description", "A name from `nightherd credentials list`, alone or as {\"name\": …}.", "type", list("object", "string", "number"),
		"properties", object("name", object(), "optional", object("const", true, "description", "A run may start without it.")),
		"anyOf", list(object("required", list("name")), object("required", list("optional"))),
	))
	credentials := object()
	for _, typ := range t.Credentials {
		credentials.Set(typ, reference)
	}
	if t.Form != nil {
		credentials.Set(node.FormCredential, s.member("", node.Ignored("")))
	}
	versions := slices.Sorted(slices.Values(t.Versions))
	var numbers []any
	for _, v := range versions {
		numbers = append(numbers, value.Float(v))
	}

	// Versions that follow each other often have the same parameters.
	var groups [][]string
	var shapes []*value.Object
	for _, v := range versions {
		s.version = v
		if shape := s.parameters(t); len(shapes) == 0 || value.JSON(shape) != value.JSON(shapes[len(shapes)-1]) {
			groups, shapes = append(groups, nil), append(shapes, shape)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], string(value.Float(v)))
	}
	choice := shapes[len(shapes)-1]
	for i, group := range groups[:len(groups)-1] {
		choice = object("if", has("typeVersion", object("enum", spelled(group...))), "then", shapes[i], "else", choice)
	}
	return s.define(t.ShortName(), object("allOf", list(choice), "properties", object(
		"type", object("description", Plain(t.Summary)),
		"typeVersion", object("anyOf", list(object("enum", numbers), object("not", object("type", "number")))),
		"credentials", object("properties", credentials, "additionalProperties", false),
	)))
}

// parameters returns the part of a node's schema that is about its parameters.
func (s shaper) parameters(t *node.Type) *value.Object {
	s.expressions, s.bare = true, t.Effects && !t.N8nExpressions
	trust := node.Param{Name: node.TrustInput, Kind: node.Boolean, Literal: true, Doc: "Lets [untrusted data](untrusted-data.md) be a command or a path in this node."}
	name := t.ShortName()

	// Each of these returns a schema, and whether that refuses an empty object.
	fields := func(name string, params ...[]node.Param) (any, bool) {
		all := append(slices.Concat(params...), trust)
		o := s.members(name, all, nil)
		if t.Form != nil {
			s.allowForm(name, all, o)
		}
		return s.define(name+".parameters", o), o.Has("required")
	}
	choose := func(selector node.Param, then func(choice string) (any, bool)) (any, bool) {
		o, cases, needed := s.members(name, []node.Param{selector}, nil), list(), selector.Required
		o.Delete("additionalProperties")
		for _, choice := range selector.Choices {
			schema, needs := then(choice)
			chosen := has(selector.Name, object("const", choice))
			if choice == selector.Default {
				others := slices.DeleteFunc(slices.Clone(selector.Choices), func(other string) bool { return other == choice })
				chosen, needed = object(), needs
				if len(others) > 0 {
					chosen.Set("not", has(selector.Name, object("enum", value.Strings(others))))
				}
			}
			cases = append(cases, object("if", chosen, "then", schema))
		}
		o.Set("allOf", cases)
		return o, needed
	}
	operations := func(resource string) (any, bool) {
		selectors := t.Selectors(resource)
		selector := selectors[len(selectors)-1]
		selector.Doc = "" // for the summary of the one chosen
		return choose(selector, func(choice string) (any, bool) {
			op := t.Operations[slices.IndexFunc(t.Operations, func(op node.Operation) bool { return op.Resource == resource && op.Name == choice })]
			chosen := []node.Param{{Name: "operation", Kind: node.Any, Doc: op.Summary}}
			if resource != "" {
				chosen = append(chosen, selectors[0])
			}
			return fields(name+" "+title(op), chosen, op.Params, t.Params)
		})
	}

	var schema any
	var needed bool
	switch {
	case t.Operations == nil:
		schema, needed = fields(name, t.Params)
	case t.Resources() == nil:
		schema, needed = operations("")
	default:
		schema, needed = choose(t.Selectors("")[0], operations)
	}
	o := object("properties", object("parameters", schema))
	if needed { // a bare `parameters:` in YAML is null
		o.Set("required", list("parameters"))
		o.Set("not", has("parameters", object("type", "null")))
	}
	return o
}
