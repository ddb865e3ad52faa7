package web

import (
	"context"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// candidate is the change in one workspace, as a verify node has judged it. A workflow that lets several
// agents try the same task has one for each.
type candidate struct {
	// Number is its place in the ranking, from 1.
	Number    int
	Workspace string
	// Agent is empty for a change that was given to be judged.
	Agent string
	// Answer is the agent's last message, unless it has stopped to ask the Question.
	Answer, Question string
	Verdict          string
	Proof            proofView
	// Attempts and Cost cover all the turns, also those before the change was sent back.
	Attempts int
	Cost     cost
	Revision *revision

	Additions, Deletions int
	// TestEdits and Protected list the changed files that need a closer look.
	TestEdits, Protected []string
	Checks               []checkRun
	// PatchLink is empty if there is no patch that is sure to be the diff.
	PatchLink string

	// Chosen means that the workflow goes on with this candidate, and Shown that the page has its diff.
	Chosen, Shown bool

	patch
}

// checkRun is one run of a verify node's command.
type checkRun struct {
	Title string
	// Result is given to [badgeFor].
	Result            string
	Output            string
	ExitCode, Seconds string
	// LogLink is empty if the log is not among the execution's files.
	LogLink string
}

// candidates returns those of the latest verify step, and their rivals. The details are those of the open question, if any.
func (e *executionView) candidates(questionDetails string) []*candidate {
	var candidates []*candidate
	for i, h := range e.histories() {
		c := e.readCandidate(h)
		c.Number = i + 1
		candidates = append(candidates, c)
	}
	var best string
	if items := e.latestItems("bestOf", "workspace"); len(items) > 0 {
		best = items[0].String("workspace")
	}
	chosen := chosenWorkspace(candidates, best, questionDetails)
	for _, c := range candidates {
		c.Chosen = c.Workspace == chosen
	}
	return candidates
}

// chosenWorkspace returns the workspace whose change a question is about, or else the best one. If several
// have made that same change, the best one is preferred, and then the first.
func chosenWorkspace(candidates []*candidate, best, questionDetails string) string {
	var matching []string
	for _, c := range candidates {
		if c.isSubjectOf(questionDetails) {
			matching = append(matching, c.Workspace)
		}
	}
	if len(matching) == 0 || slices.Contains(matching, best) {
		return best
	}
	return matching[0]
}

// isSubjectOf reports whether the details of a question end with the candidate's diff.
func (c *candidate) isSubjectOf(questionDetails string) bool {
	return c.diff != "" && strings.HasSuffix(questionDetails, c.diff)
}

func (e *executionView) readCandidate(h history) *candidate {
	item := h.last().item
	change := item.Nested("change")
	c := &candidate{
		Workspace: item.String("workspace"),
		Agent:     item.String("agent"),
		Question:  item.String("question"),
		Verdict:   item.String("verdict"),
		Proof:     readProof(item),
		Attempts:  h.attempts(),
		Cost:      h.cost(),
		Revision:  e.revisionOf(h),
		Additions: change.Int("additions"),
		Deletions: change.Int("deletions"),
		TestEdits: item.Strings("test_edits"),
		Protected: item.Strings("protected"),
		PatchLink: e.patchLink(h.last()),
		patch:     e.patchOf(h.last()),
	}
	// The last text of an agent that was cut off is an error's, and that of one who is blocked is its question.
	if !item.Has("error") && c.Question == "" {
		c.Answer = item.String("output")
	}
	addCheck := func(field, title string) {
		if run := item.Nested(field); run.Object != nil {
			check := e.readCheckRun(title, run)
			if field != "before" && check.Result == failed && c.Verdict == "passed" {
				check.Result = "fails only as allowed"
			}
			c.Checks = append(c.Checks, check)
		}
	}
	addCheck("before", "Before the change")
	addCheck("after", "After the change")
	addCheck("with_original_tests", "With the original tests")
	addCheck("hook", "Your pre-commit hook")
	return c
}

func (e *executionView) readCheckRun(title string, run node.Args) checkRun {
	check := checkRun{
		Title:    title,
		Result:   failed,
		Output:   run.String("output"),
		ExitCode: run.String("exit_code"),
		Seconds:  run.String("duration_seconds"),
	}
	switch {
	case run.Bool("passed"):
		check.Result = "passed"
	case run.Bool("timed_out"):
		check.Result = "timed out"
	}
	if name := e.fileName(run.String("log_file")); name != "" {
		check.LogLink = e.fileLink(name)
	}
	return check
}

// candidateDiff returns a candidate's change, with the files that need a closer look first.
func (s *Site) candidateDiff(ctx context.Context, executionID string, c *candidate) *diff {
	text, isWhole := s.readPatch(ctx, executionID, c.patch)
	d := parseDiff(text)
	if !isWhole {
		d.Truncated = true
	}
	var flagged, others []*changedFile
	for _, file := range d.Files {
		file.IsTest = slices.ContainsFunc(c.TestEdits, file.hasName)
		file.IsProtected = slices.ContainsFunc(c.Protected, file.hasName)
		file.IsUnopened = slices.ContainsFunc(c.Proof.Unopened, file.hasName)
		if file.IsTest || file.IsProtected {
			flagged = append(flagged, file)
		} else {
			others = append(others, file)
		}
	}
	d.Files = slices.Concat(flagged, others)
	return d
}
