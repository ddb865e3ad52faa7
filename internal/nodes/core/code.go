package core

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// Code describes the node that runs JavaScript.
func Code(limits js.Limits) *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-base.code",
		Summary: "Runs JavaScript on the items.",
		Doc: "The code is the body of an async function, with [n8n's variables and globals](expressions.md#the-code-node). It has no files " +
			"or network. It returns items, as `{json: {…}}` or bare objects; their content passes through JSON. " +
			"Run for each item, it returns one item, or nothing to drop it. Items may have [binary data](binary-data.md#in-javascript).",
		Versions: []float64{1, 2},
		Params: []node.Param{
			{Name: "jsCode", Kind: node.String, Required: true, Literal: true, Script: true, Doc: "The code."},
			{Name: "mode", Kind: node.String, Choices: []string{"runOnceForAllItems", "runOnceForEachItem"}, Default: "runOnceForAllItems", Literal: true, Doc: "How often it runs."},
			{Name: "language", Kind: node.String, Choices: []string{"javaScript"}, Default: "javaScript", Literal: true, Doc: "Python is not supported."},
			node.Ignored("notice"),
		},
		Flow: node.Mixes,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			args := call.Binding.Constants()
			return script{limits: limits, body: args.String("jsCode"), each: args.String("mode") == "runOnceForEachItem"}.run(ctx, call)
		},
	}
}

// Function describes the forerunner of the Code node.
func Function(limits js.Limits) *node.Type {
	return oldFunction(&node.Type{
		Name:    "n8n-nodes-base.function",
		Summary: "Runs JavaScript on all the items; an older form of code.",
		Doc:     "The code has `items` and returns items. See [the old Function nodes](expressions.md#the-old-function-nodes).",
	}, script{limits: limits, body: "items.forEach((item) => { item.json.myNewField = 1; }); return items;"})
}

// FunctionItem describes the forerunner of the Code node's mode for each item.
func FunctionItem(limits js.Limits) *node.Type {
	return oldFunction(&node.Type{
		Name:    "n8n-nodes-base.functionItem",
		Summary: "Runs JavaScript on each item; an older form of code.",
		Doc:     "The code has the item's JSON as `item`, and returns the new JSON. See [the old Function nodes](expressions.md#the-old-function-nodes).",
	}, script{limits: limits, body: "item.myNewField = 1; return item;", each: true})
}

// oldFunction completes t. The body of the script is the default.
func oldFunction(t *node.Type, sample script) *node.Type {
	t.Versions, t.Flow = []float64{1}, node.Mixes
	t.Params = []node.Param{
		{Name: "functionCode", Kind: node.String, Default: sample.body, Literal: true, Script: true, Doc: "The code."},
		node.Ignored("notice"),
	}
	t.Run = func(ctx context.Context, call *node.Call) (node.Outputs, error) {
		s := sample
		s.body, s.old = call.Binding.Constants().String("functionCode"), true
		return s.run(ctx, call)
	}
	return t
}

// script is the code of a node, and how it is run.
type script struct {
	limits    js.Limits
	body      string
	each, old bool
}

var errNoResult = errors.New("the code returned nothing; end it with a return statement")

func (s script) run(ctx context.Context, call *node.Call) (node.Outputs, error) {
	items, err := s.items(ctx, call)
	// In n8n, code that returns nothing fails the node as a whole.
	if err != nil && call.ContinuesAfter(ctx, err) && (s.old || !errors.Is(err, errNoResult)) {
		return node.Outputs{{node.ErrorItem(0, err)}}, nil
	}
	return node.Outputs{items}, err
}

// items runs the code. Static data is saved only if the node succeeds.
func (s script) items(ctx context.Context, call *node.Call) (items []value.Item, err error) {
	compile, run := expr.NewCode, s.runOnce
	if s.old {
		compile = expr.NewFunction
	}
	if s.each {
		run = s.runForEach
	}
	code, err := compile(ctx, s.body, call.Scope, s.limits)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	if items, err = run(ctx, call, code); err != nil {
		return nil, err
	}
	return items, code.Save(ctx)
}

func (s script) runOnce(ctx context.Context, call *node.Call, code *expr.Code) ([]value.Item, error) {
	result, err := code.Run(ctx, expr.AllItems)
	list, isList := result.([]any)
	switch {
	case err != nil:
		return nil, err
	case result == value.Undefined{}:
		return nil, errNoResult
	case !isList && result != nil:
		list = []any{result}
	}
	items := make([]value.Item, len(list))
	for i, v := range list {
		if items[i], err = toItem(ctx, call.Blobs, v); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (s script) runForEach(ctx context.Context, call *node.Call, code *expr.Code) (items []value.Item, err error) {
	err = call.Each(ctx, func(i int, _ node.Args) error {
		result, err := code.Run(ctx, i)
		switch {
		case err != nil:
			return err
		case value.Missing(result) && s.old:
			return errNoResult
		case value.Missing(result):
			return nil
		}
		item, err := toItem(ctx, call.Blobs, result)
		if err == nil {
			items = append(items, item.Passed(i))
		}
		return err
	}, func(i int, err error) { items = append(items, node.ErrorItem(i, err)) })
	return items, err
}

func toItem(ctx context.Context, blobs blob.Store, v any) (value.Item, error) {
	o, ok := v.(*value.Object)
	if !ok {
		return value.Item{}, fmt.Errorf("the code returned %s where an item belongs; return an object such as {json: {…}}", value.Describe(v))
	}
	if _, files := o.Get("binary").(*value.Object); files && !o.Has("json") {
		rest := o.Clone()
		rest.Delete("binary")
		o = value.NewObject("json", rest, "binary", o.Get("binary"))
	} else if !o.Has("json") {
		return value.Item{JSON: o}, nil
	}
	json, ok := o.Get("json").(*value.Object)
	if !ok {
		return value.Item{}, fmt.Errorf("the code returned an item whose json is %s, not an object", value.Describe(o.Get("json")))
	}
	for key := range o.All() {
		switch key {
		case "json", "binary", "pairedItem", "error", "index":
		default:
			return value.Item{}, fmt.Errorf("the code returned an item with %q beside json; put it inside", key)
		}
	}
	binary, err := toBinary(ctx, blobs, o.Get("binary"))
	return value.Item{JSON: json, Binary: binary, From: pairedIndexes(o.Get("pairedItem"))}, err
}

// pairedIndexes reads n8n's pairedItem: 2, {item: 2}, or a list of those.
func pairedIndexes(v any) (indexes []int) {
	switch v := v.(type) {
	case value.Number:
		return []int{int(v.Float())}
	case *value.Object:
		return pairedIndexes(v.Get("item"))
	case []any:
		for _, e := range v {
			indexes = append(indexes, pairedIndexes(e)...)
		}
	}
	return indexes
}
