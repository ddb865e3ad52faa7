package web

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// The size of a node's box, and the room around it, in pixels.
const (
	boxWidth, boxHeight = 148.0, 40.0
	gapX, gapY          = 16.0, 22.0
	margin              = 12.0
	// lane is the room for a wire that goes round the boxes.
	lane = 12.0
)

// mark is what a graph says of a node besides its name.
type mark struct {
	Status, Note, Link string
	// Untrusted is a source of the untrusted data that leaves it.
	Untrusted string
	// Fed has the nodes whose items have reached it.
	Fed map[string]bool
}

type box struct {
	mark
	Name, Label, Type string
	Disabled          bool
	X, Y              float64

	rank  int
	wires []*box
}

type wire struct {
	Path             string
	Taken, Untrusted bool
}

// graph is a workflow, laid out for SVG.
type graph struct {
	Boxes               []*box
	Wires               []wire
	Left, Width, Height float64
	// Across is set if it has n8n's positions, and so runs from left to right. Ours runs down.
	Across, Untrusted bool
}

func draw(w *workflow.Workflow, marks map[string]mark) *graph {
	g, boxes := &graph{}, map[*workflow.Node]*box{}
	nodes := slices.DeleteFunc(slices.Clone(w.Nodes), func(n *workflow.Node) bool { return typeOf(n) == "stickyNote" })
	for _, n := range nodes {
		b := &box{mark: marks[n.Name], Name: n.Name, Label: clip(n.Name, 16), Type: clip(typeOf(n), 18), Disabled: n.Disabled, X: n.X, Y: n.Y}
		boxes[n], g.Boxes = b, append(g.Boxes, b)
		g.Across, g.Untrusted = g.Across || n.X != nodes[0].X || n.Y != nodes[0].Y, g.Untrusted || b.Untrusted != ""
	}
	for i, n := range nodes {
		targets := slices.Clone(n.Serves)
		for _, wire := range slices.Concat(n.Wires...) {
			targets = append(targets, wire.To)
		}
		if w.Listed && len(targets) == 0 && i+1 < len(nodes) {
			targets = nodes[i+1 : i+2]
		}
		for _, to := range targets {
			if b := boxes[n]; boxes[to] != nil && !slices.Contains(b.wires, boxes[to]) {
				b.wires = append(b.wires, boxes[to])
			}
		}
	}
	if g.Across {
		g.scale()
	} else {
		g.arrange()
	}
	for _, b := range g.Boxes {
		g.Width, g.Height = max(g.Width, b.X+boxWidth+margin), max(g.Height, b.Y+boxHeight+margin)
	}
	g.connect()
	return g
}

// scale fits n8n's positions, which are for square boxes, to ours.
func (g *graph) scale() {
	left, top := math.Inf(1), math.Inf(1)
	for _, b := range g.Boxes {
		left, top = min(left, b.X), min(top, b.Y)
	}
	for _, b := range g.Boxes {
		b.X, b.Y = math.Round(margin+(b.X-left)*0.9), math.Round(margin+(b.Y-top)*0.5)
	}
}

// arrange puts each box in the row below the lowest that leads to it, leaving out the wires that
// close loops, and as near to below those as there is room.
func (g *graph) arrange() {
	var order []*box // each after all that it leads to
	seen := map[*box]bool{}
	var walk func(*box)
	walk = func(b *box) {
		if !seen[b] {
			seen[b] = true
			for _, to := range b.wires {
				walk(to)
			}
			order = append(order, b)
		}
	}
	for _, b := range g.Boxes {
		walk(b)
	}
	placed, wanted := map[*box]bool{}, map[*box]float64{}
	rows := make([][]*box, len(order))
	for _, b := range slices.Backward(order) {
		placed[b] = true
		for _, to := range b.wires {
			if !placed[to] {
				to.rank = max(to.rank, b.rank+1)
			}
		}
	}
	for _, b := range g.Boxes {
		rows[b.rank] = append(rows[b.rank], b)
	}
	for rank, row := range rows {
		slices.SortStableFunc(row, func(a, b *box) int { return cmp.Compare(wanted[a], wanted[b]) })
		for i, b := range row {
			b.X, b.Y = margin+float64(i)*(boxWidth+gapX), margin+float64(rank)*(boxHeight+gapY)
			for output, to := range b.wires {
				wanted[to] = b.X + float64(output)
			}
		}
	}
}

func (g *graph) connect() {
	var lanes, right, bottom = 0.0, g.Width, g.Height
	for _, from := range g.Boxes {
		for _, to := range from.wires {
			var path string
			switch x1, y1, x2, y2 := from.X, from.Y, to.X, to.Y; {
			case g.Across && x2 >= x1+boxWidth:
				x1, y1, y2 = x1+boxWidth, y1+boxHeight/2, y2+boxHeight/2
				path = fmt.Sprintf("M%g %gC%g %g %g %g %g %g", x1, y1, (x1+x2)/2, y1, (x1+x2)/2, y2, x2, y2)
			case g.Across: // back, below everything
				g.Height = bottom + lane
				path = fmt.Sprintf("M%g %gV%gH%gV%g", x1+boxWidth/2+lane, y1+boxHeight, bottom, x2+boxWidth/2, y2+boxHeight)
			case to.rank == from.rank+1:
				x1, y1, x2 = x1+boxWidth/2, y1+boxHeight, x2+boxWidth/2
				path = fmt.Sprintf("M%g %gV%gH%gV%g", x1, y1, y1+gapY/2-2, x2, y2)
			case x1 == margin && x2 == margin: // round the left
				lanes = math.Mod(lanes, 4) + 1
				g.Left = min(g.Left, -lanes*lane)
				shift := math.Copysign(6, y2-y1)
				path = fmt.Sprintf("M%g %gH%gV%gH%g", x1, y1+boxHeight/2+shift, margin-lanes*lane-4, y2+boxHeight/2-shift, x2)
			default: // round the right, between the rows
				g.Width = right + lane
				path = fmt.Sprintf("M%g %gv7H%gV%gH%gV%g", x1+boxWidth-lane, y1+boxHeight, right, y2-gapY/2, x2+boxWidth-lane, y2)
			}
			g.Wires = append(g.Wires, wire{path, to.Fed[from.Name], from.Untrusted != ""})
		}
	}
	g.Width -= g.Left
	// Where wires share a stretch, the one that was taken is on top.
	slices.SortStableFunc(g.Wires, func(a, b wire) int {
		if a.Taken == b.Taken {
			return 0
		} else if a.Taken {
			return 1
		}
		return -1
	})
}
