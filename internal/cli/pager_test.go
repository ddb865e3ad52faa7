package cli

import "testing"

func TestADiffCannotHideAnythingOnATerminal(t *testing.T) {
	const diff = "@@ -1 +1 @@\n-old\n+\tnew\x1b[2K\u202e\r\n same"
	wantEqual(t, formatDiff(diff, false), "@@ -1 +1 @@\n-old\n+\tnew<U+001B>[2K<U+202E>^M\n same\n")
	wantText(t, formatDiff(diff, true), "\x1b[31m-old\x1b[m\n", "\n same\n")
}

func TestThePagerIsTheOneThatGitUses(t *testing.T) {
	t.Setenv("GIT_PAGER", `echo "$LESS"; tr a-z A-Z`)
	stdout, _ := capture(t, "", func() { check(t, page(t.Context(), "a diff\n")) })
	wantEqual(t, stdout, "FRX\nA DIFF\n")
}
