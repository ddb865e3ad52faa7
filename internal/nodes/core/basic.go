// Package core has the n8n nodes that only move and reshape items.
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
		Params:   []node.Param{ignored("notice")},
		Flow:     node.Moves,
		Run:      node.PassOn,
	}
}

// Start describes what older exports have in place of a manual trigger.
func Start() *node.Type {
	t := ManualTrigger()
	t.Name, t.Summary, t.Doc = "n8n-nodes-base.start", "The manual trigger of older exports.", ""
	return t
}

// NoOp describes the node that does nothing.
func NoOp() *node.Type {
	return &node.Type{Name: "n8n-nodes-base.noOp", Summary: "Passes its items on unchanged.", Versions: []float64{1}, Flow: node.Moves, Run: node.PassOn}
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
			ignored("height"), ignored("width"), ignored("color"),
		},
	}
}

func ignored(name string) node.Param { return node.Ignored(name) }
