// Package core has n8n's basic nodes, which route and reshape items and have no side effects:
// the manual trigger, Set, If, Filter, Switch, Split Out, Remove Duplicates and Code.
//
// Each behaves as its versions do in n8n, oddities included. The cases in e2e/testdata/n8n
// hold the answers that were recorded from n8n itself.
package core

import (
	"github.com/nightherd-dev/nightherd/internal/node"
)

// ManualTrigger describes the node at which `nightherd run` starts.
func ManualTrigger() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-base.manualTrigger",
		Summary:  "Starts the workflow with the items of `--input`.",
		Doc:      "A workflow needs no trigger if there is just one node that nothing leads to.",
		Versions: []float64{1},
		Role:     node.Trigger,
		Params:   []node.Param{node.Ignored("notice")},
		Flow:     node.Moves,
		Run:      node.PassOn,
	}
}

// Start describes the node that older exports have in place of a manual trigger.
func Start() *node.Type {
	t := ManualTrigger()
	t.Name = "n8n-nodes-base.start"
	t.Summary = "The manual trigger of older exports."
	t.Doc = ""
	return t
}

// NoOp describes the node that does nothing.
func NoOp() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-base.noOp",
		Summary:  "Passes its items on unchanged.",
		Versions: []float64{1},
		Flow:     node.Moves,
		Run:      node.PassOn,
	}
}

// StickyNote describes a note on n8n's canvas.
func StickyNote() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-base.stickyNote",
		Summary:  "Holds a comment, and never runs.",
		Versions: []float64{1},
		Role:     node.Note,
		Flow:     node.Moves,
		Params: []node.Param{
			{Name: "content", Kind: node.String, Literal: true, Doc: "The comment."},
			node.Ignored("height"), node.Ignored("width"), node.Ignored("color"),
		},
	}
}
