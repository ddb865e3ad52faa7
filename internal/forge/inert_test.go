package forge

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestWhatAForgeActsOnIsBrokenUp(t *testing.T) {
	// A bar stands for the zero-width space.
	for _, want := range []string{
		"@|ann and (@|org/team), \\@|bob, `@|x`, &|#64;cy, &commat;|dee",
		"Cl|oses #1, f|ixed: a/b#2, res|olves https://git.test/a/b/issues/3, **F|ix** #4, impl|ements issue #5, reo|pens !6, f|ixes GH-7",
		"Cl|osing PROJ-12",
		"[|skip ci] [|CI SKIP] [|no ci] [|skip actions] [|actions skip] [|ci-skip] [|skip\u00a0ci] ***N|O_CI***",
		"Text\n\nskip|-checks: true\nCo|-authored-by: Ann <ann@example.com>\r\n/|merge\n  /|label ~bug",
		"<!-|- nightherd:00 -->",
		// These do nothing, and stay as they are.
		"ann@example.com fixes the parser, see #1 and [note] and [the docs](x); a @ b; prefix #2\n/usr/bin/env and/or",
	} {
		text := strings.ReplaceAll(want, "|", "")
		if got := strings.ReplaceAll(Inert(text), ZeroWidthSpace, "|"); got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestInertTextReadsTheSameAndDoesNothing(t *testing.T) {
	pieces := []string{"@", "@", "a", " ", " ", "\n", "fix", "Closes", "es", ":", "#1", "[", "]", "skip", "ci", "/", "merge", "\x00", "\t"}
	acts := regexp.MustCompile(`(?im)(^|\W)@\w|\b(fix|fixes|closes):? +#1|\[skip\s+ci\]|\[ci\s+skip\]|^/merge\s`)
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		text := joinSome(r, pieces, 14)
		got := Inert(text)
		if acts.MatchString(got) || strings.ReplaceAll(got, ZeroWidthSpace, "") != strings.ReplaceAll(text, "\x00", "") || Inert(got) != got {
			t.Fatalf("%q became %q", text, got)
		}
	}
}

func TestOnlyACommentThatEndsInTheMarkerIsOurs(t *testing.T) {
	ours := Marked("Done.", "key")
	for text, want := range map[string]bool{
		ours + "\r\n": true,
		"> " + strings.ReplaceAll(ours, "\n", "\n> "): false,
		ours + "\n\nNo, it is not.":                   false,
		Inert(ours):                                   false,
	} {
		if IsOurs(text) != want {
			t.Errorf("%q: got %v", text, !want)
		}
	}
}
