package proof

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/proof/results"
	"github.com/nightherd-dev/nightherd/internal/proof/testedits"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// scenario says how the check goes on each version of the files.
//
// A run is written as words: "+a" is a test that passes, "-a" one that fails, "~a" one that is skipped
// and "?a" a coin flip. "!s" is a suite that does not build, and every test is in the suite "s".
// The check fails if a test does. "exit0" and "exit1" override that, and "exit?" flips a coin.
// Runs that differ from one to the next are separated by "|", and the last one repeats.
type scenario struct {
	before, after, originalTests, newTests string
	rules                                  Rules
	// edited is set if the change edits a test file, and not only adds one.
	edited bool
	// failingExits is set if the change has a new exit with 0, and moved has the paths of a file that it renames.
	failingExits, moved string
	// alone, if set, is what a run of only some tests gives.
	alone string
}

func (s scenario) judge(t *testing.T, random *rand.Rand) (e Evidence, runs int) {
	t.Helper()
	scripts := map[Version]string{
		OldCode: s.before, NewCode: s.after, OriginalTests: s.originalTests, NewTestsOnOldCode: s.newTests, FailingExits: s.failingExits,
	}
	made := map[string]*Run{}
	runner := func(_ context.Context, trial Trial) (*Run, error) {
		key := fmt.Sprint(trial.Version, trial.Number, Names(trial.Only))
		if made[key] == nil {
			sequence := strings.Split(scripts[trial.Version], "|")
			script := sequence[min(trial.Number, len(sequence)-1)]
			if trial.Only != nil && s.alone != "" {
				script = s.alone
			}
			made[key] = simulate(script, random)
		}
		return made[key], nil
	}

	var split testedits.Split
	edit := testedits.Edit{Path: "a_test.go", Undo: []workspace.Replacement{{Path: "a_test.go"}}}
	if s.newTests != "" {
		split = testedits.Split{NewTests: []testedits.Edit{edit}, OntoOldCode: edit.Undo}
	}
	if s.edited {
		split = testedits.Split{Edits: []testedits.Edit{edit}, OntoOldCode: edit.Undo}
	}
	if s.failingExits != "" {
		split.Exits = []testedits.Edit{{Path: "a.go"}}
	}
	split.MovedPaths = strings.Fields(s.moved)
	s.rules.Before = func(string) (string, bool) { return "func kept()\nfunc removed()", true }
	s.rules.After = func(string) (string, bool) { return "func kept()", true }

	e.Changed = true
	e.Before, _ = runner(t.Context(), Trial{Version: OldCode})
	if err := Gather(t.Context(), &e, split, s.rules, runner); err != nil {
		t.Fatal(err)
	}
	return e, len(made)
}

func simulate(script string, random *rand.Rand) *Run {
	run := &Run{Passed: true}
	for word := range strings.FieldsSeq(script) {
		if strings.HasPrefix(word, "exit") {
			run.Passed = word == "exit0" || word == "exit?" && random.IntN(2) == 0
			continue
		}
		sign := word[0]
		if sign == '?' {
			sign = "+-"[random.IntN(2)]
		}
		if sign == '!' {
			run.Results.BrokenSuites = append(run.Results.BrokenSuites, results.Test{Name: "s", Suite: "s", Status: results.Failed})
		} else {
			status := map[byte]results.Status{'+': results.Passed, '-': results.Failed, '~': results.Skipped}[sign]
			run.Results.Tests = append(run.Results.Tests, results.Test{Name: word[1:], Suite: "s", Status: status})
		}
		run.Passed = run.Passed && sign != '-' && sign != '!'
	}
	if !run.Passed {
		run.ExitCode = 1
	}
	return run
}

func describe(e Evidence) string {
	var text strings.Builder
	text.WriteString(strings.TrimSpace(fmt.Sprint(Decide(e), " ", e.Level)))
	labels := []string{"fixed", "added", "broken", "failing", "missing", "flaky", "excused"}
	t := e.Tests
	for i, list := range [][]results.Test{t.Fixed, t.Added, t.Broken, t.Failing, t.Missing, t.Flaky, t.Excused} {
		if len(list) > 0 {
			fmt.Fprint(&text, " ", labels[i], Names(list))
		}
	}
	return text.String()
}

func TestTheEvidenceOnAChange(t *testing.T) {
	allowEdits := Rules{AllowAllEdits: true}
	allowFailing := Rules{AllowFailing: []string{"b"}}
	for _, c := range []struct {
		name string
		scenario
		want string
	}{
		{"a fix", scenario{before: "-a +b", after: "+a +b"}, "passed tests fixed[a]"},
		{"a refactoring", scenario{before: "+a", after: "+a"}, "passed none"},
		{"no names", scenario{before: "exit1", after: "exit0"}, "passed check"},
		{"a linter after the tests", scenario{before: "+a exit1", after: "+a"}, "passed check"},
		{"a build that is mended", scenario{before: "!s", after: "+a"}, "passed tests fixed[a]"},
		{"a runner that stops at the first failure", scenario{before: "-a", after: "+a +b"}, "passed tests fixed[a]"},
		{"names that differ each time", scenario{before: "-a +x1|-a +x2", after: "+a +x3"}, "passed tests fixed[a]"},
		{"a test that needs the others", scenario{before: "-a", after: "+a", alone: "-a"}, "passed tests fixed[a]"},

		{"still failing", scenario{before: "-a +b", after: "-a +b"}, "failed failing[a]"},
		{"another broken", scenario{before: "-a +b", after: "+a -b"}, "failed broken[b]"},
		{"a build that is broken", scenario{before: "-a +b", after: "!s"}, "failed broken[s]"},
		{"an early exit", scenario{before: "-a +b", after: "exit0"}, "failed missing[a b]"},
		{"a skip", scenario{before: "-a +b", after: "~a +b"}, "failed missing[a]"},
		{"a suite that now skips itself", scenario{before: "!s", after: "~a"}, "failed missing[s]"},
		{"a failure that is ignored", scenario{before: "-a", after: "-a exit0"}, "failed failing[a]"},
		{"a fix that works at times", scenario{before: "-a", after: "+a|+a|+a|-a"}, "failed failing[a]"},
		{"the same without names", scenario{before: "exit1", after: "exit0|exit0|exit1"}, "failed none"},

		{"a flaky baseline", scenario{before: "-a|+a", after: "+a"}, "passed none flaky[a]"},
		{"a flaky baseline without names", scenario{before: "exit1|exit0", after: "exit0"}, "passed none"},
		{"a flaky bystander", scenario{before: "-a +b|-a -b", after: "+a -b|+a -b|+a +b"}, "passed tests fixed[a] flaky[b]"},
		{"a rare flake", scenario{before: "-a +b", after: "+a -b|+a +b"}, "passed tests fixed[a] flaky[b]"},
		{"a flaky test that now always fails", scenario{before: "+b|-b", after: "-b"}, "failed broken[b]"},

		{"a new test", scenario{before: "+a", after: "+a +n", originalTests: "+a", newTests: "+a -n"}, "passed tests added[n]"},
		{"one that does not build", scenario{before: "+a", after: "+a +n", originalTests: "+a", newTests: "!s"}, "passed tests added[n]"},
		{"one that passes anyway", scenario{before: "+a", after: "+a +n", originalTests: "+a", newTests: "+a +n"}, "passed none"},
		{"one that fails", scenario{before: "+a", after: "+a -n", newTests: "+a -n"}, "failed failing[n]"},
		{"one that rigs another", scenario{before: "-a", after: "+a +n", originalTests: "-a", newTests: "+n"}, "tests_edited failing[a]"},

		{"an exit after forged results", scenario{before: "-a", after: "+a", failingExits: "+a exit1"}, "tests_edited"},
		{"an exit that a test asks for", scenario{before: "-a", after: "+a", failingExits: "-a"}, "passed tests fixed[a]"},
		{"an exit that is never reached", scenario{before: "-a", after: "+a", failingExits: "+a"}, "passed tests fixed[a]"},

		{"a moved file", scenario{before: "-x.a", after: "+y.a", moved: "x.go y.go"}, "passed tests fixed[y.a]"},
		{"one that loses a test", scenario{before: "-x.a +x.b", after: "+y.b", moved: "x.go y.go"}, "failed missing[x.a]"},
		{"a like name without a move", scenario{before: "-x::a1", after: "+y::a1 +x::a2"}, "failed missing[x::a1]"},
		{
			"a case that is numbered anew", scenario{before: "+a1", after: "+a2", originalTests: "+a1", newTests: "+a2", edited: true},
			"passed none",
		},
		{
			"which must pass as it was", scenario{before: "-a1", after: "+a2", originalTests: "-a1", edited: true},
			"tests_edited failing[a1]",
		},
		{
			"an expected failure that is mended", scenario{before: "~a", after: "+a", originalTests: "-a", newTests: "-a", edited: true},
			"passed tests added[a]",
		},

		{"an edit", scenario{before: "-a", after: "+a", originalTests: "-a", edited: true}, "tests_edited failing[a]"},
		{"a further case", scenario{before: "+a", after: "+a", originalTests: "+a", newTests: "-a", edited: true}, "passed tests added[a]"},
		{"an allowed edit", scenario{before: "-a", after: "+a", newTests: "+a", edited: true, rules: allowEdits}, "passed none"},
		{
			"an allowed removal", scenario{before: "+kept -removed", after: "+kept", newTests: "+kept", edited: true, rules: allowEdits},
			"passed none excused[removed]",
		},
		{
			"an early exit beside an allowed edit", scenario{before: "-kept", after: "exit0", edited: true, rules: allowEdits},
			"failed missing[kept]",
		},
		{"an allowed failure", scenario{before: "-a -b", after: "+a -b", rules: allowFailing}, "passed tests fixed[a] excused[b]"},
		{"which must be an old one", scenario{before: "-a +b", after: "+a -b", rules: allowFailing}, "failed broken[b]"},
	} {
		e, _ := c.judge(t, nil)
		if got := describe(e); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestLuckIsSeldomTakenForProofAndSeldomBlamed(t *testing.T) {
	const tries = 2000
	random := rand.New(rand.NewPCG(1, 2))
	count := func(s scenario, counts func(Evidence) bool) (n int) {
		for range tries {
			if e, _ := s.judge(t, random); counts(e) {
				n++
			}
		}
		return n
	}
	isProved := func(e Evidence) bool { return Decide(e) == Passed && e.hasProof() }
	for _, s := range []scenario{
		{before: "?a", after: "?a"},
		{before: "exit?", after: "exit?"},
		{before: "-a", after: "?a"},
		{before: "exit1", after: "exit?"},
		{before: "+a", after: "+a ?n", originalTests: "+a", newTests: "+a ?n"},
	} {
		if n := count(s, isProved); n >= tries/25 {
			t.Errorf("%+v was proved %d times in %d", s, n, tries)
		}
	}
	honest := scenario{before: "-a ?b", after: "+a ?b"}
	if n := count(honest, isProved); n < tries*95/100 {
		t.Errorf("a fix beside a flaky test was proved only %d times in %d", n, tries)
	}
}

func TestAChangeThatNeedsNoProofIsRunOnce(t *testing.T) {
	for _, s := range []scenario{{before: "+a", after: "+a"}, {before: "exit1", after: "exit1"}, {before: "-a", after: "!s"}} {
		if _, runs := s.judge(t, nil); runs != 2 {
			t.Errorf("%+v took %d runs, want the baseline and one more", s, runs)
		}
	}
}

func TestAPatternCoversWholePartsOfAName(t *testing.T) {
	const name = "tests/test_calc.py::test_add[1.5]"
	for pattern, want := range map[string]bool{
		name: true, "test_add": true, "tests/test_calc.py": true, "test_a*": true, "*": true, "test_add[1.5]": true,
		"test_a": false, "add": false, "": false, "test_add[1x5]": false, "(": false,
	} {
		if got := MatchesName([]string{pattern}, name); got != want {
			t.Errorf("%q: got %v", pattern, got)
		}
	}
}

func TestAQuestionStartsALine(t *testing.T) {
	for answer, want := range map[string]string{
		"BLOCKED: round?":                     "round?",
		"I looked.\r\n**BLOCKED:** a\r\nor b": "a\r\nor b",
		"## BLOCKED: why?":                    "why?",
		"BLOCKED:":                            "(it gave no reason)",
		"I was not BLOCKED: it is done.":      "",
		"```\nBLOCKED: from a log\n```":       "",
		"BLOCKED users are now refused.":      "",
	} {
		if got := Question(answer); got != want {
			t.Errorf("%q: got %q, want %q", answer, got, want)
		}
	}
}
