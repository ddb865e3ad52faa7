package web

import "github.com/nightherd-dev/nightherd/internal/node"

// maxListedNames is how many tests or files the review names in one list.
const maxListedNames = 50

// proofView says what a verdict rests on.
type proofView struct {
	// Reason is the verdict in words. For an agent that is blocked, it has the question.
	Reason string
	// Level is "tests", "check" or "none". It is empty unless the check has passed.
	Level string
	Lists []testList
	// Unopened has the changed files that the check never opened.
	Unopened []string
	// Reviewer is the second agent that has made the Objections.
	Reviewer   string
	Objections []string
}

// testList has the tests to which a change has done the same.
type testList struct {
	// Kind is the list's name in an item, which [badgeFor] takes. Meaning says what it means.
	Kind, Meaning string
	Tests         []testView
	// More counts those that are left out.
	More int
}

type testView struct {
	Name string
	// Output is what the test printed when it failed. For one that passes with the change, that was without it.
	Output string
}

// emptyTestLists has the faults first.
func emptyTestLists() []testList {
	return []testList{
		{Kind: "broken", Meaning: "passed without the change, and fails with it"},
		{Kind: "failing", Meaning: "fails with the change, and did not pass without it"},
		{Kind: "missing", Meaning: "ran without the change, and is now absent or skipped"},
		{Kind: "flaky", Meaning: "both passes and fails on the same files"},
		{Kind: "fixed", Meaning: "failed without the change, and passes with it"},
		{Kind: "added", Meaning: "is new, fails on the old code, and passes with the change"},
		{Kind: "allowed", Meaning: "fails or has gone, as you have allowed"},
	}
}

// readProof reads an item of a verify node.
func readProof(item node.Args) proofView {
	opinion, tests := item.Nested("opinion"), item.Nested("tests")
	view := proofView{
		Reason:     item.String("reason"),
		Unopened:   item.Strings("unopened"),
		Reviewer:   opinion.String("agent"),
		Objections: opinion.Strings("objections"),
	}
	if verdict := item.String("verdict"); verdict == "passed" || verdict == "unproved" {
		view.Level = item.String("proof")
	}
	for _, list := range emptyTestLists() {
		names := tests.Strings(list.Kind)
		for _, name := range names[:min(len(names), maxListedNames)] {
			list.Tests = append(list.Tests, testView{Name: name, Output: tests.Nested("output").String(name)})
		}
		list.More = len(names) - len(list.Tests)
		if len(names) > 0 {
			view.Lists = append(view.Lists, list)
		}
	}
	return view
}
