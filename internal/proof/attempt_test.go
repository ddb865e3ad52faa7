package proof

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAnAttemptIsRetriedOnlyIfThatCouldHelp(t *testing.T) {
	for name, tt := range map[string]struct {
		change func(*Attempt)
		want   bool
	}{
		"failed":          {func(*Attempt) {}, true},
		"protected":       {func(a *Attempt) { a.Protected = []string{"a"} }, true},
		"passed":          {func(a *Attempt) { a.After = pass() }, false},
		"unchanged":       {func(a *Attempt) { a.Changed = false }, false},
		"the same files":  {func(a *Attempt) { a.Repeated = true }, false},
		"cut off":         {func(a *Attempt) { a.Interruption = cutOff() }, false},
		"the last of two": {func(a *Attempt) { a.Number = 2 }, false},
	} {
		a := Attempt{Evidence: Evidence{Changed: true, Before: fail(), After: fail()}, Number: 1, Limit: 2}
		tt.change(&a)
		if got := a.ShouldRetry(); got != tt.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestTheSummarySaysThatTheAgentWasCutOffButNotTheErrorsText(t *testing.T) {
	a := Attempt{
		Evidence: Evidence{Changed: true, Before: fail(), After: pass(), Level: ByCheck, Interruption: cutOff()},
		Check:    "make test", Number: 1, Limit: 3, Stat: " value | 2 +-", Cost: Cost{USD: new(0.4), Tokens: new(120.0)},
	}
	const want = ` value | 2 +-

Check     make test
Before    failed with exit code 1
After     passed
Proof     check: it fails without the change and passes with it, but names no test
Agent     was cut off before it had finished (budget)
Attempts  1 of 3
Cost      $0.40 (120 tokens)`
	if diff := cmp.Diff(want, a.Summary()); diff != "" {
		t.Error(diff)
	}
	if reason := a.Reason(); reason != "the check passed; the agent was cut off before it had finished (budget)" {
		t.Errorf("the reason is %q", reason)
	}
	a.Before = pass()
	if reason := a.Reason(); !strings.HasSuffix(reason, "API Error: 402") {
		t.Errorf("the user is not told why it failed: %q", reason)
	}
}

func TestACostThatIsUnknownOnceStaysUnknown(t *testing.T) {
	known := Cost{USD: new(0.01), Tokens: new(5.0)}
	for want, cost := range map[string]Cost{
		"$0.0200 (10 tokens)": NoCost().Plus(known).Plus(known),
		"unknown (15 tokens)": known.Plus(Cost{Tokens: new(5.0)}).Plus(known),
		"unknown":             known.Plus(Cost{}),
	} {
		if got := cost.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCandidatesAreRankedOnEvidence(t *testing.T) {
	bestFirst := []Candidate{
		{Verdict: Passed, Lines: 5, Cost: Cost{USD: new(1.0)}},
		{Verdict: Passed, Lines: 5, Cost: Cost{USD: new(2.0)}},
		{Verdict: Passed, Lines: 5},
		{Verdict: Passed, Lines: 9, Cost: NoCost()},
		{Verdict: Passed, Lines: 2, EditsTests: true},
		{Verdict: Passed, Lines: 1, Interrupted: true},
		{Verdict: Unfinished, Interrupted: true},
		{Verdict: Failed},
		{Verdict: TestsEdited},
		{Verdict: Protected},
		{Verdict: Unchanged},
		{},
	}
	got := slices.Clone(bestFirst)
	slices.Reverse(got)
	slices.SortStableFunc(got, Compare)
	if diff := cmp.Diff(bestFirst, got); diff != "" {
		t.Error(diff)
	}
}
