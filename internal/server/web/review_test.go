package web

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestTheCandidateThatAQuestionIsAboutIsTheChosenOne(t *testing.T) {
	candidates := []*candidate{
		{Workspace: "unchanged"},
		{Workspace: "a", patch: patch{diff: "+a\n"}},
		{Workspace: "b", patch: patch{diff: "+b\n"}},
		{Workspace: "twin", patch: patch{diff: "+b\n"}},
	}
	for _, test := range []struct{ best, details, want string }{
		{best: "", details: "Ship?\n+b\n", want: "b"},
		{best: "a", details: "+b\n", want: "b"},
		{best: "twin", details: "+b\n", want: "twin"},
		{best: "a", details: "something else", want: "a"},
		{best: "", details: "", want: ""},
	} {
		if got := chosenWorkspace(candidates, test.best, test.details); got != test.want {
			t.Errorf("with %q the best and the details %q: got %q, want %q", test.best, test.details, got, test.want)
		}
	}
}

func TestTheReviewSaysWhenItShowsAnotherCandidateThanTheChosenOne(t *testing.T) {
	for asked, want := range map[string]string{"": "b", "b": "b", "a": "a", "unknown": "a"} {
		page := reviewPage{
			Details:     "Summary\n+b\n",
			DetailsOpen: true,
			Candidates: []*candidate{
				{Workspace: "a", patch: patch{diff: "+a\n"}},
				{Workspace: "b", patch: patch{diff: "+b\n"}, Chosen: true},
			},
		}
		page.showCandidate(asked)
		if page.Shown.Workspace != want || page.ShownIsNotChosen != (want == "a") {
			t.Errorf("asked for %q: it shows %q with the notice %t, want %q", asked, page.Shown.Workspace, page.ShownIsNotChosen, want)
		}
		if page.Details != "Summary" || page.DetailsOpen {
			t.Errorf("asked for %q: the details are %q and open is %t", asked, page.Details, page.DetailsOpen)
		}
	}
}

func TestEditedTestsAndProtectedFilesComeFirst(t *testing.T) {
	c := &candidate{
		TestEdits: []string{"old_test.go"},
		Protected: []string{"go.mod"},
		patch: patch{diff: "diff --git a/a.go b/a.go\n" +
			"diff --git a/go.mod b/go.mod\n" +
			"diff --git a/old_test.go b/new.go\nrename from old_test.go\nrename to new.go\n"},
	}
	want := []*changedFile{
		{Path: "go.mod", Language: "mod", IsProtected: true},
		{Path: "new.go", OldPath: "old_test.go", Language: "go", IsTest: true},
		{Path: "a.go", Language: "go"},
	}
	got := new(Site).candidateDiff(t.Context(), "id", c).Files
	if d := cmp.Diff(want, got, cmp.AllowUnexported(changedFile{})); d != "" {
		t.Errorf("(-want +got):\n%s", d)
	}
}

func TestTheReviewNamesTestsAndGivesALevelOnlyToACheckThatPassed(t *testing.T) {
	withoutMeaning := cmpopts.IgnoreFields(testList{}, "Meaning")
	fixed := []testList{{Kind: "fixed", Tests: []testView{{Name: "adds"}}}}
	for text, want := range map[string]proofView{
		`{"verdict": "passed", "proof": "tests", "tests": {"fixed": ["adds"]}}`: {Level: "tests", Lists: fixed},
		`{"verdict": "unproved", "proof": "none"}`:                              {Level: "none"},
		`{"verdict": "blocked", "proof": "none", "reason": "Why?"}`:             {Reason: "Why?"},
		`{"opinion": {"agent": "codex", "objections": ["No."]}}`:                {Reviewer: "codex", Objections: []string{"No."}},
	} {
		item, err := value.AsObject(text)
		if err != nil {
			t.Fatal(err)
		}
		if d := cmp.Diff(want, readProof(node.Args{Object: item}), cmpopts.EquateEmpty(), withoutMeaning); d != "" {
			t.Errorf("%s (-want +got):\n%s", text, d)
		}
	}
}
