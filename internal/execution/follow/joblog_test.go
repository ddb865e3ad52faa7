package follow

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
)

func TestALogLosesItsDecorationAndItsClearingUp(t *testing.T) {
	for runner, text := range map[string]string{
		"GitHub": "\ufeff2026-01-02T03:04:05.1234567Z make\r\n2026-01-02T03:04:06.1234567Z a.c:1: error\r\n" +
			"2026-01-02T03:04:07.1234567Z ##[error]Process completed with exit code 2.\r\n2026-01-02T03:04:08.1234567Z Post job cleanup.\r\n",
		"GitLab": "section_start:1560896352:step_script\r\x1b[0K\x1b[32;1mmake\x1b[0;m\n2026-01-02T03:04:06.123456Z 01E a.c:1: error\n" +
			"\x1b[31;1mERROR: Job failed: exit code 2\n\x1b[0;m",
		"Gitea": "2026-01-02T03:04:05.0000000Z make\n2026-01-02T03:04:06.0000000Z a.c:1: error\n  ❌  Failure - Main make\n" +
			"exitcode '2': failure\n🏁  Job failed\n",
	} {
		if got := parseLog(text, true).excerpt(); got != "make\na.c:1: error" {
			t.Errorf("%s: got %q", runner, got)
		}
	}
}

func TestAnExcerptHasTheEarlyErrorsAndTheEnd(t *testing.T) {
	text := "starting\n--- FAIL: TestSum\n" + strings.Repeat("ok\n", 5000) + "the end"
	got := parseLog(text, true).excerpt()
	if !strings.HasPrefix(got, "--- FAIL: TestSum\n[…]\nok\n") || !strings.HasSuffix(got, "ok\nthe end") {
		t.Errorf("got %q", got)
	}
}

func TestAnyLogGivesAShortAndPlainExcerptThatStaysInItsQuote(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 9))
	for range 200 {
		var text strings.Builder
		for range r.IntN(300) {
			fmt.Fprint(&text, []string{"error ", "\x1b[", "\r", "\n", "\xff", strings.Repeat("é", r.IntN(900))}[r.IntN(6)], random.Text(r))
		}
		excerpt := parseLog(text.String(), true).excerpt()
		isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		const longest = (tailLines + earlierErrors + 1) * (maxLineLength + 5)
		if !utf8.ValidString(excerpt) || strings.ContainsFunc(excerpt, isControl) || utf8.RuneCountInString(excerpt) > longest {
			t.Fatalf("got %q", excerpt)
		}
		for line := range strings.Lines(quoted(text.String())) {
			if !strings.HasPrefix(line, "> ") || strings.Contains(line, "\r") {
				t.Fatalf("the line %q has left its quote", line)
			}
		}
	}
}

func TestOnlyAnErrorBlamesAFile(t *testing.T) {
	files := []string{"src/slug.js", "pkg/sum_test.go", "app/dates.py", "Main.cs"}
	for line, want := range map[string]string{
		"    sum_test.go:12: got 3, want 4":              "pkg/sum_test.go",
		`  File "/ci/app/dates.py", line 3, in <module>`: "app/dates.py",
		"would reformat /home/runner/app/dates.py":       "app/dates.py",
		"FAIL ./src/slug.js.":                            "src/slug.js",
		"Main.cs(3,5): warning CS0168":                   "Main.cs",
		"PASS src/slug.js":                               "",
		"app/dates.py ....  [100%]":                      "",
		"error in src/myslug.js:3":                       "",
	} {
		if got := parseLog(line, true).blamedFile(files); got != want {
			t.Errorf("%q blames %q, want %q", line, got, want)
		}
	}
}

func TestAFailureOnTheBaseExcusesOnlyTheSameErrors(t *testing.T) {
	base := parseLog("at 1a2b3c4d\n--- FAIL: TestOld (0.02s)\n    old_test.go:9: open /tmp/x81: denied", true)
	for text, want := range map[string]bool{
		"at 9f8e7d6c\nok new\n--- FAIL: TestOld (1.5s)\n    old_test.go:11: open /tmp/zq: denied": true,
		"--- FAIL: TestOld (0.02s)\n--- FAIL: TestNew (0.02s)":                                    false,
	} {
		if got := parseLog(text, true).addsNothingTo(base); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestOnlyAnOutageNearTheEndCounts(t *testing.T) {
	const line = "npm ERR! network read ECONNRESET\n"
	if got := parseLog(line, true).outage(); got != "econnreset" {
		t.Errorf("got %q", got)
	}
	if got := parseLog(line+strings.Repeat("ok\n", tailLines), true).outage(); got != "" {
		t.Errorf("after a recovery, got %q", got)
	}
}

func TestTheStrongestClueDecidesTheCause(t *testing.T) {
	for name, c := range map[string]struct {
		clues
		want cause
	}{
		"a test is broken here":         {clues{here: trial{fails: true, breaks: true}, isAlsoOnBase: true}, causeOurs},
		"the base fails here and in CI": {clues{here: trial{fails: true}, isAlsoOnBase: true, hasFailedTwice: true}, causeBase},
		"a changed file cannot connect": {clues{changedFile: "a", outage: "etimedout"}, causeOurs},
		"an outage lasts":               {clues{outage: "etimedout", hasFailedTwice: true}, causeOutage},
		"it fails twice":                {clues{hasFailedTwice: true}, causeOurs},
		"it fails once":                 {clues{}, causeUnknown},
	} {
		if got := c.cause(); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
