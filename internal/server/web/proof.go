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
	Lists []nameList
	// Reviewer is the second agent that has made the Objections.
	Reviewer   string
	Objections []string
}

// nameList has the names of some tests or files.
type nameList struct {
	Title string
	Names []string
	// More counts those that are left out.
	More int
}

// readProof reads an item of a verify node.
func readProof(item node.Args) proofView {
	opinion := item.Nested("opinion")
	view := proofView{Reason: item.String("reason"), Reviewer: opinion.String("agent"), Objections: opinion.Strings("objections")}
	if verdict := item.String("verdict"); verdict == "passed" || verdict == "unproved" {
		view.Level = item.String("proof")
	}
	addList := func(title string, names []string) {
		shown := min(len(names), maxListedNames)
		if shown > 0 {
			view.Lists = append(view.Lists, nameList{Title: title, Names: names[:shown], More: len(names) - shown})
		}
	}
	for _, list := range []string{"fixed", "added", "broken", "failing", "missing", "flaky", "allowed"} {
		addList(capitalize(list), item.Nested("tests").Strings(list))
	}
	addList("Never opened by the check", item.Strings("unopened"))
	return view
}
