// Package core has the n8n nodes that only move and reshape items.
package core

import (
	"context"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// ManualTrigger describes the node at which `nightherd run` starts.
func ManualTrigger() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-base.manualTrigger",
		Summary:  "Starts the workflow with the items of `--input`.",
		Doc:      "A workflow needs no trigger if there is just one node that nothing leads to.",
		Versions: []float64{1},
		Role:     node.Trigger,
		Params:   []node.Param{ignored("notice")},
		Run:      passOn,
	}
}

// NoOp describes the node that does nothing.
func NoOp() *node.Type {
	return &node.Type{Name: "n8n-nodes-base.noOp", Summary: "Passes its items on unchanged.", Versions: []float64{1}, Run: passOn}
}

// StickyNote describes a note on n8n's canvas.
func StickyNote() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-base.stickyNote",
		Summary:  "Holds a comment, and never runs.",
		Versions: []float64{1},
		Role:     node.Note,
		Params: []node.Param{
			{Name: "content", Kind: node.String, Literal: true, Doc: "The comment."},
			ignored("height"), ignored("width"), ignored("color"),
		},
	}
}

func passOn(ctx context.Context, call *node.Call) (node.Outputs, error) {
	return call.Map(ctx, func(i int, _ node.Args) ([]value.Item, error) { return call.Input[i : i+1], nil })
}

func ignored(name string) node.Param { return node.Param{Name: name, Kind: node.Any, Ignored: true} }

// fieldNames splits a list that is separated by commas.
func fieldNames(list string) []string {
	var names []string
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// fieldPath reads a field's name, in which dots nest unless that is switched off.
func fieldPath(name string, dots bool) value.Path {
	if dots {
		return value.ParsePath(name)
	}
	return value.Path{name}
}
