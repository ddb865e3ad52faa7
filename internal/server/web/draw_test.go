package web

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/workflow"
)

func TestADiffIsReadByFile(t *testing.T) {
	got := parseDiff(strings.Join([]string{
		"diff --git a/a b/c.go b/a b/c.go", "index 1..2 100644", "--- a/a b/c.go", "+++ b/a b/c.go", "@@ -7,2 +9,2 @@ func f()",
		" same", "--- a/old", "+++ b/new \u202e", `\ No newline at end of file`,
		`diff --git a/old "b/caf\303\251"`, "rename from old", `rename to "caf\303\251"`,
		"diff --git a/p.PNG b/p.PNG", "GIT binary patch", "literal 3", "+abc",
	}, "\n"))
	want := diff{Files: []*changedFile{
		{Path: "a b/c.go", Language: "go", Additions: 1, Deletions: 1, lines: []line{
			{"hunk", "@@ -7,2 +9,2 @@ func f()", 0}, {"", "same", 9}, {"del", "-- a/old", 8}, {"add", "++ b/new ‹U+202E›", 10}, {"meta", `\ No newline at end of file`, 0},
		}},
		{Path: "café", From: "old"},
		{Path: "p.PNG", Language: "png", lines: []line{{"meta", "a binary file, which is not shown", 0}}},
	}}
	if d := cmp.Diff(want, got, cmp.AllowUnexported(changedFile{})); d != "" {
		t.Errorf("(-want +got):\n%s", d)
	}
}

func TestADiffSaysWhenItIsCut(t *testing.T) {
	const head = "diff --git a/f b/f\n@@ -0,0 +1 @@\n"
	for _, body := range []string{strings.Repeat("+\n", maxDiffLines), "+" + strings.Repeat("x", maxLine+1)} {
		if !parseDiff(head + body).Cut {
			t.Errorf("a patch of %d bytes is said to be whole", len(body))
		}
	}
}

func TestAnyTextIsReadWithNothingHidden(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"diff --git ", "@@ -", " +", "rename to ", `"`, "\n", "\n", "+", "-", " ", "1", "\u202e", "\x1b", "\xff", "a/"}
	for range 3000 {
		var patch strings.Builder
		for range 30 {
			patch.WriteString(pieces[random.IntN(len(pieces))])
		}
		for _, f := range parseDiff(patch.String()).Files {
			if shown := fmt.Sprint(*f); strings.ContainsAny(shown, "\u202e\x1b") {
				t.Fatalf("%q is shown as %q", patch.String(), shown)
			}
		}
	}
}

func TestBoxesNeverOverlapOrLeaveTheGraph(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 300 {
		w := &workflow.Workflow{}
		for i := range 1 + random.IntN(12) {
			w.Nodes = append(w.Nodes, &workflow.Node{Name: fmt.Sprint(i)})
		}
		for range random.IntN(20) {
			from := w.Nodes[random.IntN(len(w.Nodes))]
			from.Wires = append(from.Wires, []workflow.Wire{{To: w.Nodes[random.IntN(len(w.Nodes))]}})
		}
		g := draw(w, nil)
		for i, a := range g.Boxes {
			if a.X < g.Left || a.Y < 0 || a.X+boxWidth > g.Left+g.Width || a.Y+boxHeight > g.Height {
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
