package web

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/workflow"
)

func randomWorkflow(random *rand.Rand) *workflow.Workflow {
	w := &workflow.Workflow{}
	for i := range 1 + random.IntN(12) {
		w.Nodes = append(w.Nodes, &workflow.Node{Name: fmt.Sprint(i)})
	}
	for range random.IntN(20) {
		from := w.Nodes[random.IntN(len(w.Nodes))]
		to := w.Nodes[random.IntN(len(w.Nodes))]
		from.Wires = append(from.Wires, []workflow.Wire{{To: to}})
	}
	return w
}

func TestBoxesNeverOverlapOrLeaveTheGraph(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 300 {
		g := drawGraph(randomWorkflow(random), nil)
		for i, a := range g.Boxes {
			if a.X < g.Left || a.Y < 0 || a.right() > g.Left+g.Width || a.bottom() > g.Height {
				t.Fatalf("round %d: box %s is outside", round, a.Name)
			}
			for _, b := range g.Boxes[:i] {
				if math.Abs(a.X-b.X) < boxWidth && math.Abs(a.Y-b.Y) < boxHeight {
					t.Fatalf("round %d: boxes %s and %s overlap", round, a.Name, b.Name)
				}
			}
		}
	}
}
