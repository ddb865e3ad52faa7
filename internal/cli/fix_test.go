package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

func TestFixFlagsBecomeTheWorkflowsInput(t *testing.T) {
	flags := fixFlags{attempts: 2, pr: true, issue: "https://example.com/acme/shop.js/issues/7#top"}
	flags.verify = "make test | tee log"
	flags.agents = []string{"claude", "codex"}
	got, err := flags.input(" Mend it\n")
	if err != nil {
		t.Fatal(err)
	}
	want := shipped.FixInput{
		Task:        "Mend it",
		Issue:       flags.issue,
		CheckInput:  shipped.CheckInput{Verify: flags.verify, Project: []byte(`{"verify":"make test | tee log"}`)},
		Attempts:    2,
		BestOf:      2,
		PullRequest: true,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestBadFixFlagsAreNamed(t *testing.T) {
	for want, spoil := range map[string]func(*fixFlags){
		"--allow-failing":    func(f *fixFlags) { f.allowFailing = []string{""} },
		"--allow-test-edits": func(f *fixFlags) { f.testEdits.patterns = []string{"["} },
		"--attempts":         func(f *fixFlags) { f.attempts = 0 },
		"--best-of":          func(f *fixFlags) { f.bestOf = -1 },
		"--allow-host":       func(f *fixFlags) { f.hosts = []string{"https://a.test"} },
		"--check-timeout":    func(f *fixFlags) { f.timeout = "soon" },
		"--env":              func(f *fixFlags) { f.env = []string{"=1"} },
		"--include":          func(f *fixFlags) { f.include = []string{"["} },
		"--issue":            func(f *fixFlags) { f.issue = "https://example.com/acme/shop/pull/7" },
	} {
		flags := fixFlags{checkFlags: checkFlags{verify: "true"}, attempts: 1}
		spoil(&flags)
		if _, err := flags.input("Mend it"); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAllowTestEditsTakesBooleansAndPatterns(t *testing.T) {
	for values, want := range map[string]testEditsFlag{
		"bare":                 {all: true},
		"=true":                {all: true},
		"=false":               {refused: true},
		"=tests/a.py =test_b*": {patterns: []string{"tests/a.py", "test_b*"}},
		"bare =a =false =b":    {patterns: []string{"b"}, refused: true},
	} {
		var args []string
		for suffix := range strings.FieldsSeq(values) {
			args = append(args, "--allow-test-edits"+strings.TrimPrefix(suffix, "bare"))
		}
		var flags checkFlags
		cmd := &cobra.Command{}
		flags.addTo(cmd)
		if err := cmd.ParseFlags(append(args, "the task")); err != nil || cmd.Flags().NArg() != 1 {
			t.Fatalf("%s: got %v and the arguments %q", values, err, cmd.Flags().Args())
		}
		if diff := cmp.Diff(want, flags.testEdits, cmp.AllowUnexported(testEditsFlag{})); diff != "" {
			t.Errorf("%s: %s", values, diff)
		}
	}
}

func TestTheSummaryOfAFixSaysWhereTheChangeIs(t *testing.T) {
	const goOn = "\nGo on     nightherd fix --continue the-id \"ANSWER OR HINT\""
	published := shipped.FixResult{Branch: new("work"), PullRequest: &shipped.PullRequest{URL: "url"}}
	published.Passed = true
	for want, result := range map[string]shipped.FixResult{
		"\nBranch    work\nOpened    url":         published,
		"\nPatch     patch\nLog       log" + goOn: {Judgement: shipped.Judgement{Changed: true, PatchFile: "patch", LogFile: "log"}},
		goOn: {Judgement: shipped.Judgement{PatchFile: "patch"}},
	} {
		result.Summary = "Evidence"
		result.Execution = "the-id"
		if got := fixSummary(result, time.Second); got != "\nEvidence\nTime      1s"+want {
			t.Errorf("got %q, want it to end in %q", got, want)
		}
	}
}
