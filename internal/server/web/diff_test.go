package web

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestADiffIsReadByFile(t *testing.T) {
	got := parseDiff(strings.Join([]string{
		"diff --git a/a b/c.go b/a b/c.go",
		"index 1..2 100644",
		"--- a/a b/c.go",
		"+++ b/a b/c.go",
		"@@ -7,2 +9,2 @@ func f()",
		" same",
		"--- a/old",
		"+++ b/new \u202e",
		`\ No newline at end of file`,
		`diff --git a/old "b/caf\303\251"`,
		"rename from old",
		`rename to "caf\303\251"`,
		"diff --git a/p.PNG b/p.PNG",
		"GIT binary patch",
		"literal 3",
		"+abc",
	}, "\n"))
	want := &diff{Files: []*changedFile{
		{Path: "a b/c.go", Language: "go", Additions: 1, Deletions: 1, lines: []diffLine{
			{hunkHeader, "@@ -7,2 +9,2 @@ func f()", 0},
			{unchangedLine, "same", 9},
			{deletedLine, "-- a/old", 8},
			{addedLine, "++ b/new ‹U+202E›", 10},
			{otherLine, `\ No newline at end of file`, 0},
		}},
		{Path: "café", OldPath: "old"},
		{Path: "p.PNG", Language: "png", lines: []diffLine{{otherLine, "a binary file, which is not shown", 0}}},
	}}
	if d := cmp.Diff(want, got, cmp.AllowUnexported(changedFile{})); d != "" {
		t.Errorf("(-want +got):\n%s", d)
	}
}

func TestADiffSaysWhenItIsTruncated(t *testing.T) {
	const head = "diff --git a/f b/f\n@@ -0,0 +1 @@\n"
	for _, body := range []string{strings.Repeat("+\n", maxDiffLines), "+" + strings.Repeat("x", maxLineCharacters+1)} {
		if !parseDiff(head + body).Truncated {
			t.Errorf("a patch of %d bytes is said to be whole", len(body))
		}
	}
	if parseDiff(head + "+" + strings.Repeat("é", maxLineCharacters)).Truncated {
		t.Error("a line of the longest length is said to be truncated")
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
		for _, file := range parseDiff(patch.String()).Files {
			if shown := fmt.Sprint(*file); strings.ContainsAny(shown, "\u202e\x1b") {
				t.Fatalf("%q is shown as %q", patch.String(), shown)
			}
		}
	}
}
