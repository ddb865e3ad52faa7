package web

import (
	"cmp"
	"math"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// The measures of a graph, in pixels. The template "graph" has the size of a box too.
const (
	boxWidth  = 148.0
	boxHeight = 40.0
	gapX      = 16.0
	gapY      = 22.0
	margin    = 12.0
)

// A box has room for so many characters of its node's name and of its type.
const (
	maxLabelCharacters = 16
	maxTypeCharacters  = 18
)

// graph is a workflow that is laid out for SVG, with a box for each node.
type graph struct {
	Boxes []*box
	Wires []wire
	// Left is 0, or less if wires run to the left of the boxes.
	Left, Width, Height float64
	// Horizontal means that the workflow has positions from n8n's editor, and so runs from left to right.
	// Otherwise it is laid out from the top down.
	Horizontal bool
	// HasUntrusted means that some node may give untrusted data.
	HasUntrusted bool
}

// annotation is what a graph says of a node besides its name and type. Each field may be empty.
type annotation struct {
	// Status is given to [badgeFor].
	Status string
	Note   string
	Link   string
	// Untrusted names a source of the untrusted data that the node may give.
	Untrusted string

	// receivedFrom has the names of the nodes whose items have reached this one.
	receivedFrom map[string]bool
}

type box struct {
	annotation
	Name string
	// Label and Type are shortened to fit.
	Label, Type string
	Disabled    bool
	X, Y        float64

	// row counts from 0 at the top, in a graph that is not horizontal.
	row int
	// targets are the boxes that this one has a wire to.
	targets []*box
}

// drawGraph lays a workflow out. The annotations are by the name of their node.
func drawGraph(w *workflow.Workflow, annotations map[string]annotation) *graph {
	g := newGraph(w, annotations)
	if g.Horizontal {
		g.scalePositions()
	} else {
		g.arrangeInRows()
	}
	for _, b := range g.Boxes {
		g.Width = max(g.Width, b.X+boxWidth+margin)
		g.Height = max(g.Height, b.Y+boxHeight+margin)
	}
	g.drawWires()
	return g
}

// newGraph makes the boxes, and notes which lead to which.
func newGraph(w *workflow.Workflow, annotations map[string]annotation) *graph {
	nodes := slices.DeleteFunc(slices.Clone(w.Nodes), func(n *workflow.Node) bool { return shortType(n) == "stickyNote" || isHelper(n) })
	g := &graph{}
	boxOf := map[*workflow.Node]*box{}
	for _, n := range nodes {
		b := &box{
			annotation: annotations[n.Name],
			Name:       n.Name,
			Label:      truncate(n.Name, maxLabelCharacters),
			Type:       truncate(shortType(n), maxTypeCharacters),
			Disabled:   n.Disabled,
			X:          n.X,
			Y:          n.Y,
		}
		boxOf[n] = b
		g.Boxes = append(g.Boxes, b)
		if n.X != nodes[0].X || n.Y != nodes[0].Y {
			g.Horizontal = true
		}
		if b.Untrusted != "" {
			g.HasUntrusted = true
		}
	}
	for i, n := range nodes {
		from := boxOf[n]
		targets := targetsOf(n, map[*workflow.Node]bool{})
		// In a workflow that has no connections, each node leads to the next.
		if w.Listed && len(targets) == 0 && i+1 < len(nodes) {
			targets = []*workflow.Node{nodes[i+1]}
		}
		for _, target := range targets {
			if to := boxOf[target]; to != nil && !slices.Contains(from.targets, to) {
				from.targets = append(from.targets, to)
			}
		}
	}
	return g
}

// isHelper reports whether a node only connects the steps of a workflow in the short form. Its author has not
// written it, and its tick would say nothing. The start stays, so that the graph has one. The node may be nil.
func isHelper(n *workflow.Node) bool {
	return n != nil && n.Source != nil && n.Source.Quiet && n.Name != shipped.StartNode
}

// targetsOf returns the nodes that a node is attached to or sends its items to, by way of any helpers.
func targetsOf(n *workflow.Node, passed map[*workflow.Node]bool) []*workflow.Node {
	targets := slices.Clone(n.Serves)
	for _, wire := range slices.Concat(n.Wires...) {
		switch {
		case !isHelper(wire.To):
			targets = append(targets, wire.To)
		case !passed[wire.To]:
			passed[wire.To] = true
			targets = append(targets, targetsOf(wire.To, passed)...)
		}
	}
	return targets
}

// scalePositions fits the positions from n8n's editor, whose boxes are square, to our flatter ones.
func (g *graph) scalePositions() {
	const scaleX, scaleY = 0.9, 0.5
	left, top := math.Inf(1), math.Inf(1)
	for _, b := range g.Boxes {
		left = min(left, b.X)
		top = min(top, b.Y)
	}
	for _, b := range g.Boxes {
		b.X = math.Round(margin + (b.X-left)*scaleX)
		b.Y = math.Round(margin + (b.Y-top)*scaleY)
	}
}

// arrangeInRows places the boxes from the top down. Within a row, they keep the order of the boxes above
// that lead to them, so that few wires cross.
func (g *graph) arrangeInRows() {
	g.assignRows()
	rows := make([][]*box, len(g.Boxes))
	for _, b := range g.Boxes {
		rows[b.row] = append(rows[b.row], b)
	}
	preferredX := map[*box]float64{}
	for _, row := range rows {
		slices.SortStableFunc(row, func(a, b *box) int { return cmp.Compare(preferredX[a], preferredX[b]) })
		for column, b := range row {
			b.X = margin + float64(column)*(boxWidth+gapX)
			b.Y = margin + float64(b.row)*(boxHeight+gapY)
			for i, target := range b.targets {
				preferredX[target] = b.X + float64(i) // Adding i keeps the targets in the order of the outputs.
			}
		}
	}
}

// assignRows puts each box one row below the lowest box that leads to it. Wires that close a loop do not count.
func (g *graph) assignRows() {
	done := map[*box]bool{}
	for _, b := range g.topologicalOrder() {
		done[b] = true
		for _, target := range b.targets {
			if !done[target] {
				target.row = max(target.row, b.row+1)
			}
		}
	}
}

// topologicalOrder returns each box before all that it leads to, except through a wire that closes a loop.
func (g *graph) topologicalOrder() []*box {
	var order []*box
	visited := map[*box]bool{}
	var visit func(*box)
	visit = func(b *box) {
		if visited[b] {
			return
		}
		visited[b] = true
		for _, target := range b.targets {
			visit(target)
		}
		order = append(order, b)
	}
	for _, b := range g.Boxes {
		visit(b)
	}
	slices.Reverse(order)
	return order
}
