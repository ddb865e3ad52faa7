package core

import (
	"cmp"
	"context"
	"errors"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/control"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Code describes the node that runs JavaScript.
func Code(limits js.Limits) *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-base.code",
		Summary: "Runs JavaScript on the items.",
		Doc: "The code is the body of an async function, with [n8n's variables and globals](expressions.md#the-code-node). " +
			"It has no files or network. It returns items, as `{json: {…}}` or bare objects; their content passes through JSON. " +
			"Run for each item, it returns one item, or nothing to drop it. Items may have [binary data](binary-data.md#in-javascript).",
		Versions: []float64{1, 2},
		Params: []node.Param{
			{Name: "jsCode", Kind: node.String, Required: true, Literal: true, Script: true, Doc: "The code."},
			{
				Name:    "mode",
				Kind:    node.String,
				Choices: []string{"runOnceForAllItems", "runOnceForEachItem"},
				Default: "runOnceForAllItems",
				Literal: true,
				Doc:     "How often it runs.",
			},
			{
				Name:    "language",
				Kind:    node.String,
				Choices: []string{"javaScript"},
				Default: "javaScript",
				Literal: true,
				Doc:     "Python is not supported.",
			},
			node.Ignored("notice"),
		},
		Flow: node.Mixes,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			args := call.Binding.Constants()
			s := script{limits: limits, body: args.String("jsCode"), perItem: args.String("mode") == "runOnceForEachItem"}
			return s.run(ctx, call)
		},
	}
}

// Script describes the node that a script in the short form is compiled to.
func Script(limits js.Limits) *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-nightherd.script",
		Summary:  "Runs JavaScript for each item, with the variables that it lists.",
		Doc:      control.PartOfShortForm,
		Versions: []float64{1},
		Params: []node.Param{
			{Name: "jsCode", Kind: node.String, Required: true, Literal: true, Script: true, Doc: "The code."},
			{
				Name: "variables", Kind: node.Map, Of: &node.Param{Kind: node.Any},
				Doc: "What the code finds in `" + expr.VariablesGlobal + "`.",
			},
		},
		Flow: node.Mixes,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			s := script{limits: limits, body: call.Binding.Constants().String("jsCode"), perItem: true, hasVariables: true}
			return s.run(ctx, call)
		},
	}
}

// Function describes the older node that the Code node replaced.
func Function(limits js.Limits) *node.Type {
	return legacyFunction(&node.Type{
		Name:    "n8n-nodes-base.function",
		Summary: "Runs JavaScript on all the items; an older form of code.",
		Doc:     "The code has `items` and returns items. See [the old Function nodes](expressions.md#the-old-function-nodes).",
	}, script{limits: limits, body: "items.forEach((item) => { item.json.myNewField = 1; }); return items;"})
}

// FunctionItem describes the older node that the Code node's mode for each item replaced.
func FunctionItem(limits js.Limits) *node.Type {
	return legacyFunction(&node.Type{
		Name:    "n8n-nodes-base.functionItem",
		Summary: "Runs JavaScript on each item; an older form of code.",
		Doc: "The code has the item's JSON as `item`, and returns the new JSON. " +
			"See [the old Function nodes](expressions.md#the-old-function-nodes).",
	}, script{limits: limits, body: "item.myNewField = 1; return item;", perItem: true})
}

// legacyFunction fills in what the two Function nodes share. The body of sample is the default code.
func legacyFunction(t *node.Type, sample script) *node.Type {
	t.Versions = []float64{1}
	t.Flow = node.Mixes
	t.Params = []node.Param{
		{Name: "functionCode", Kind: node.String, Default: sample.body, Literal: true, Script: true, Doc: "The code."},
		node.Ignored("notice"),
	}
	t.Run = func(ctx context.Context, call *node.Call) (node.Outputs, error) {
		s := sample
		s.body = call.Binding.Constants().String("functionCode")
		s.legacy = true
		return s.run(ctx, call)
	}
	return t
}

// script is the code of a node, and how it is run.
type script struct {
	limits js.Limits
	body   string
	// perItem says that the code runs once for each item, and not once for all.
	perItem bool
	// hasVariables says that each run is handed the node's parameter of that name.
	hasVariables bool
	// legacy says that the node is a Function or Function Item node.
	legacy bool
}

var errNoResult = errors.New("the code returned nothing; end it with a return statement")

func (s script) run(ctx context.Context, call *node.Call) (node.Outputs, error) {
	items, err := s.items(ctx, call)
	if err == nil {
		return node.Outputs{items}, nil
	}
	if !s.failsAsWhole(call, err) && call.ContinuesAfter(ctx, err) {
		return node.Outputs{{bareErrorItem(err)}}, nil
	}
	return node.Outputs{items}, err
}

// resultError says that the code has run, but that what it returned is not items.
type resultError struct{ error }

func (e resultError) Unwrap() error { return e.error }

// failsAsWhole reports whether an error gives no error item, even if the node continues after errors.
func (s script) failsAsWhole(call *node.Call, err error) bool {
	_, isAboutResult := errors.AsType[resultError](err)
	return !s.legacy && (errors.Is(err, errNoResult) || isAboutResult && call.Node.FromN8n)
}

// bareErrorItem returns an error item that comes from no input item in particular. It has only the error,
// even on the error output.
func bareErrorItem(err error) value.Item {
	return value.Item{JSON: value.NewObject("error", err.Error())}
}

// items runs the code. Static data is saved only if the node succeeds.
func (s script) items(ctx context.Context, call *node.Call) ([]value.Item, error) {
	compile := expr.NewCode
	if s.legacy {
		compile = expr.NewFunction
	}
	code, err := compile(ctx, s.body, call.Scope, s.limits)
	if err != nil {
		return nil, err
	}
	defer code.Close()

	run := s.runOnce
	if s.perItem {
		run = s.runForEach
	}
	items, err := run(ctx, call, code)
	if err != nil {
		return nil, err
	}
	return items, code.Save(ctx)
}

func (s script) runOnce(ctx context.Context, call *node.Call, code *expr.Code) ([]value.Item, error) {
	result, err := code.Run(ctx, expr.AllItems)
	if err != nil {
		return nil, err
	}
	if result == (value.Undefined{}) {
		return nil, errNoResult
	}
	list, isList := result.([]any)
	if !isList && result != nil {
		list = []any{result}
	}
	// The engine counts the items only once all of them exist.
	if err := call.Memory.Take(value.Size(list, call.Memory.Limit()) + int64(len(list))*value.ItemBytes); err != nil {
		return nil, err
	}
	items := make([]value.Item, len(list))
	for i, v := range list {
		items[i], err = toItem(ctx, call.Blobs, v)
		if err != nil {
			return nil, resultError{err}
		}
	}
	return items, nil
}

func (s script) runForEach(ctx context.Context, call *node.Call, code *expr.Code) ([]value.Item, error) {
	var items []value.Item
	runOne := func(i int, args node.Args) error {
		if s.hasVariables {
			if err := code.SetVariables(ctx, args.Nested("variables").Object); err != nil {
				return err
			}
		}
		result, err := code.Run(ctx, i)
		if err != nil {
			return err
		}
		if value.Missing(result) && s.legacy {
			return errNoResult
		}
		if value.Missing(result) {
			return nil // The code drops this item.
		}
		item, err := toItem(ctx, call.Blobs, result)
		if err != nil {
			return resultError{err}
		}
		item = item.Passed(i)
		// On the error output, such an item has the input's fields, like one for code that has thrown.
		item.Failed = !s.legacy && call.Node.OnError == workflow.ContinueErrorOutput && node.LooksLikeError(item.JSON)
		items = append(items, item)
		return call.Hold(item)
	}
	var nodeFailure error
	failed := func(i int, err error) {
		switch {
		case s.failsAsWhole(call, err):
			nodeFailure = cmp.Or(nodeFailure, err)
		case s.legacy:
			items = append(items, bareErrorItem(err))
		default:
			items = append(items, node.ErrorItem(i, err))
		}
	}
	err := call.Each(ctx, runOne, failed)
	return items, cmp.Or(err, nodeFailure)
}
