package docgen

import (
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Schema returns the JSON Schema of a workflow file in n8n's format, for editors. It is draft-07, with
// a few of VS Code's own keywords, which other validators ignore.
//
// The schema accepts every file that nightherd can load, and some that it cannot, because it
// knows nothing of how nodes are connected or of a type's own checks. It tells cases apart with
// "if" rather than "oneOf", so that an editor reports the one mistake and offers only what fits.
func Schema(types node.Types) *value.Object {
	schema, _ := graphSchema(types)
	return schema
}

// graphSchema also returns the builder, with which more definitions can be added to the schema.
func graphSchema(types node.Types) (*value.Object, schemaBuilder) {
	s := schemaBuilder{definitions: &definitions{all: object(), names: map[string]string{}}}
	typeName := s.define("type", typeNameSchema(types))
	nodeRef := s.define("node", s.nodeSchema(types, typeName))
	workflowSchema := s.workflowSchema(nodeRef)
	workflowRef := s.define("workflow", workflowSchema)

	// A workflow has the key "nodes", and a single node has the key "type". While a file has
	// neither, an editor should offer both.
	undecided := object(
		"type", "object",
		"properties", object("nodes", propertiesOf(workflowSchema).Get("nodes"), "type", typeName),
		"required", list("nodes"),
	)
	workflowOrNode := s.define("workflowOrNode", object(
		"if", object("required", list("nodes")),
		"then", workflowRef,
		"else", object("if", object("required", list("type")), "then", nodeRef, "else", undecided),
	))
	return object(
		"$schema", "http://json-schema.org/draft-07/schema#",
		"title", "nightherd workflow",
		"if", object("type", "array"),
		"then", object("minItems", value.Int(1), "items", workflowOrNode),
		"else", workflowOrNode,
		"definitions", s.all,
	), s
}

// unknownField is only a warning, because every release of n8n adds fields of its own.
func unknownField() *value.Object { return warning("Unknown field; it has no effect.") }

func (s schemaBuilder) settingsSchema() *value.Object {
	settings := s.objectSchema("settings", settingsFields(), workflow.IgnoredInSettings)
	settings.Set("description", "What holds for the whole workflow.")
	settings.Set("type", list("object", "null"))
	settings.Set("additionalProperties", unknownField())
	return settings
}

func (s schemaBuilder) workflowSchema(nodeRef *value.Object) *value.Object {
	schema := s.objectSchema("workflow", workflowFields(), workflow.IgnoredInWorkflow)
	schema.Set("type", "object")
	schema.Set("additionalProperties", unknownField())

	properties := propertiesOf(schema)
	properties.Set("nodes", object(
		"description", "The workflow's nodes.",
		"type", "array",
		"minItems", value.Int(1),
		"maxItems", value.Int(workflow.MaxNodes),
		"items", nodeRef,
	))
	properties.Set("connections", s.connectionsSchema())
	properties.Set("settings", s.settingsSchema())
	return schema
}

func (s schemaBuilder) connectionsSchema() *value.Object {
	target := node.Param{Kind: node.Object, Fields: []node.Param{
		{Name: "node", Kind: node.String, Required: true, Doc: "The name of the node that gets the items."},
		{Name: "index", Kind: node.Number, Doc: "Which of its inputs, counted from 0."},
		{Name: "type", Kind: node.String, Choices: []string{"main"}, Doc: "The kind of connection."},
	}}
	targets := object("type", list("array", "null"), "items", s.elementSchema("target", target))
	outputs := object("description", "A list of targets for each output.", "type", list("array", "null"), "items", targets)
	fromOneNode := object(
		"type", list("object", "null"),
		"additionalProperties", false,
		"patternProperties", object("^ai_", object()),
		"properties", object("main", outputs),
	)
	return object(
		"description", "Where each node's outputs lead, by its name. Without this, the nodes run in the order listed.",
		"type", list("object", "null"),
		"additionalProperties", fromOneNode,
	)
}

// workflowFields describes the top-level fields of a workflow, apart from its nodes, connections and settings.
func workflowFields() []node.Param {
	anything := &node.Param{Kind: node.Any}
	return []node.Param{
		{Name: "id", Kind: node.String, Doc: "What other workflows, and a server, know it by."},
		{Name: "name", Kind: node.String, Doc: "Its name, for people."},
		{Name: "staticData", Kind: node.Map, Of: anything, Doc: "What the workflow remembers until it has stored something else."},
		{Name: "pinData", Kind: node.Any, Doc: "For each node, by name, the items that it gives in `run --pinned`."},
	}
}

func settingsFields() []node.Param {
	anything := &node.Param{Kind: node.Any}
	return []node.Param{
		{
			Name: "executionOrder", Kind: node.String, Choices: []string{"v0", "v1", workflow.ListedOrder},
			Doc: "With v1, a branch is finished before the next. Otherwise nodes run level by level. The short form has listed.",
		},
		{Name: "executionTimeout", Kind: node.Number, Doc: "The most seconds that an execution may take."},
		{Name: "timezone", Kind: node.String, Doc: "Where the workflow's clocks are, such as Europe/Berlin."},
		{Name: "errorWorkflow", Kind: node.String, Doc: "The id of the workflow to run when this one fails."},
		{Name: "credentials", Kind: node.Map, Of: anything, Doc: "Stored credentials for nodes that name none, by type."},
		{Name: "budget", Kind: node.Object, Doc: "The most that the agents of an execution may spend.", Fields: []node.Param{
			{Name: "usd", Kind: node.Number, Min: budget.MinUSD, Max: budget.MaxUSD, Doc: "In US dollars."},
			{Name: "tokens", Kind: node.Number, Min: 1, Max: budget.MaxTokens, Doc: "In tokens."},
		}},
		{Name: "concurrency", Kind: node.Object, Doc: "How many of its executions a server runs at a time.", Fields: []node.Param{
			{Name: "limit", Kind: node.Integer, Min: 1, Max: 1e6, Default: value.Int(1), Doc: "The most that run at a time."},
			{Name: "key", Kind: node.String, Doc: "An expression on the trigger's item. The limit holds for each of its values."},
		}},
	}
}
