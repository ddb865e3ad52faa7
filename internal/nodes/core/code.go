package core

import (
	"context"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/blob"
	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Code describes the node that runs JavaScript.
func Code(limits js.Limits) *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-base.code",
		Summary: "Runs JavaScript on the items.",
		Doc: "The code is the body of an async function, with the variables of expressions and `console`. It has no files, " +
			"network, timers or modules. It returns items, as `{json: {…}}` or bare objects; their content passes through JSON. " +
			"Run for each item, it returns one item, or `null` to drop it. Items may have [binary data](binary-data.md#in-javascript).",
		Versions: []float64{1, 2},
		Params: []node.Param{
			{Name: "jsCode", Kind: node.String, Required: true, Literal: true, Doc: "The code."},
			{Name: "mode", Kind: node.String, Choices: []string{"runOnceForAllItems", "runOnceForEachItem"}, Default: "runOnceForAllItems", Literal: true, Doc: "How often it runs."},
			{Name: "language", Kind: node.String, Choices: []string{"javaScript"}, Default: "javaScript", Literal: true, Doc: "Python is not supported."},
			ignored("notice"),
		},
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			items, err := runCode(ctx, call, limits)
			if err != nil && call.Continues(ctx) {
				return node.Outputs{{node.ErrorItem(0, err)}}, nil
			}
			return node.Outputs{items}, err
		},
	}
}

func runCode(ctx context.Context, call *node.Call, limits js.Limits) (items []value.Item, err error) {
	args := call.Binding.Constants()
	code, err := expr.NewCode(ctx, args.String("jsCode"), call.Scope, limits)
	if err != nil {
		return nil, err
	}
	defer code.Close()

	if args.String("mode") == "runOnceForAllItems" {
		result, err := code.Run(ctx, expr.AllItems)
		if err != nil {
			return nil, err
		}
		return toItems(ctx, call.Blobs, result)
	}
	err = call.Each(ctx, func(i int, _ node.Args) error {
		result, err := code.Run(ctx, i)
		if err != nil || result == nil {
			return err
		}
		item, err := toItem(ctx, call.Blobs, result)
		if err == nil {
			items = append(items, item.Passed(i))
		}
		return err
	}, func(i int, err error) { items = append(items, node.ErrorItem(i, err)) })
	return items, err
}

func toItems(ctx context.Context, blobs blob.Store, result any) ([]value.Item, error) {
	list, isList := result.([]any)
	if !isList && result != nil {
		list = []any{result}
	}
	items := make([]value.Item, len(list))
	for i, v := range list {
		var err error
		if items[i], err = toItem(ctx, blobs, v); err != nil {
			return nil, err
		}
	}
	return items, nil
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
