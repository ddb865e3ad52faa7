package web

import (
	"fmt"
	"math"
	"slices"
)

// A wire that cannot go straight to its target goes round the boxes, in a lane beside them.
const (
	laneWidth = 12.0
	// leftLanes is how many lanes there are on the left. The wires there take them in turn.
	leftLanes = 4
)

type wire struct {
	// Path is an SVG path.
	Path string
	// Taken means that items have gone along the wire, and Untrusted that untrusted data may.
	Taken, Untrusted bool
}

// drawWires connects the boxes, and enlarges the graph by the lanes that this takes.
func (g *graph) drawWires() {
	router := &wireRouter{graph: g, right: g.Width, bottom: g.Height}
	var idle, taken []wire
	for _, from := range g.Boxes {
		for _, to := range from.targets {
			w := wire{Path: router.route(from, to), Taken: to.receivedFrom[from.Name], Untrusted: from.Untrusted != ""}
			if w.Taken {
				taken = append(taken, w)
			} else {
				idle = append(idle, w)
			}
		}
	}
	// SVG draws later elements on top. So where wires share a stretch, the one that was taken shows.
	g.Wires = slices.Concat(idle, taken)
	g.Width -= g.Left
}

// wireRouter finds the path of each wire.
type wireRouter struct {
	graph *graph
	// right and bottom are the edges of the area that the boxes take.
	right, bottom float64
	// wiresOnLeft counts those that have gone round the left so far.
	wiresOnLeft int
}

func (r *wireRouter) route(from, to *box) string {
	switch {
	case r.graph.Horizontal && to.X >= from.X+boxWidth:
		return curveToTheRight(from, to)
	case r.graph.Horizontal:
		return r.roundTheBottom(from, to)
	case to.row == from.row+1:
		return downOneRow(from, to)
	case from.X == margin && to.X == margin:
		return r.roundTheLeft(from, to)
	}
	return r.roundTheRight(from, to)
}

func (b *box) centreX() float64 { return b.X + boxWidth/2 }
func (b *box) centreY() float64 { return b.Y + boxHeight/2 }
func (b *box) right() float64   { return b.X + boxWidth }
func (b *box) bottom() float64  { return b.Y + boxHeight }

func curveToTheRight(from, to *box) string {
	halfway := (from.right() + to.X) / 2
	start := fmt.Sprintf("M%g %g", from.right(), from.centreY())
	return start + fmt.Sprintf("C%g %g %g %g %g %g", halfway, from.centreY(), halfway, to.centreY(), to.X, to.centreY())
}

func downOneRow(from, to *box) string {
	turnY := from.bottom() + gapY/2 - 2 // This is a little above the middle, which leaves room for the arrow's head.
	return fmt.Sprintf("M%g %gV%gH%gV%g", from.centreX(), from.bottom(), turnY, to.centreX(), to.Y)
}

func (r *wireRouter) roundTheBottom(from, to *box) string {
	r.graph.Height = r.bottom + laneWidth
	return fmt.Sprintf("M%g %gV%gH%gV%g", from.centreX()+laneWidth, from.bottom(), r.bottom, to.centreX(), to.bottom())
}

// roundTheLeft is for two boxes in the first column.
func (r *wireRouter) roundTheLeft(from, to *box) string {
	lane := r.wiresOnLeft%leftLanes + 1
	r.wiresOnLeft++
	offset := float64(lane) * laneWidth
	r.graph.Left = min(r.graph.Left, -offset)
	// Each end lies a little off its box's middle, so that a wire that leaves a box misses one that arrives.
	nudge := math.Copysign(6, to.Y-from.Y)
	return fmt.Sprintf("M%g %gH%gV%gH%g", from.X, from.centreY()+nudge, margin-offset-4, to.centreY()-nudge, to.X)
}

// roundTheRight leaves and arrives through the gaps between the rows.
func (r *wireRouter) roundTheRight(from, to *box) string {
	r.graph.Width = r.right + laneWidth
	return fmt.Sprintf("M%g %gv7H%gV%gH%gV%g", from.right()-laneWidth, from.bottom(), r.right, to.Y-gapY/2, to.right()-laneWidth, to.Y)
}
