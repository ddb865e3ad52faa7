package web

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
)

const (
	// A verify node cuts a long diff short in its item. One that is shorter than this is certainly whole.
	wholeDiffBytes = 200 << 10
	// maxPatchBytes is how much of a patch's file the review reads.
	maxPatchBytes = 16 << 20
)

// candidate is the change in one workspace, as a verify node has judged it. A workflow that lets several
// agents try the same task has one for each.
type candidate struct {
	Workspace string
	Agent     string
	// Answer is the agent's last message.
	Answer   string
	Verdict  string
	Attempts int
	Proof    proofView
	// CostUSD means nothing unless HasCost is set.
	CostUSD float64
	HasCost bool

	Additions, Deletions int
	// TestEdits and Protected list the changed files that need a closer look.
	TestEdits, Protected []string
	Checks               []checkRun
	PatchLink            string

	// Chosen means that the workflow goes on with this candidate, and Shown that the page has its diff.
	Chosen, Shown bool

	// diff may be cut short. The whole of it is in the execution's file patchFile.
	diff      string
	patchFile string
}

// checkRun is one run of a verify node's command.
type checkRun struct {
	Title string
	// Result is "passed", "timed out" or "failed".
	Result            string
	Output            string
	ExitCode, Seconds string
	// LogLink is empty if the log is not among the execution's files.
	LogLink string
}

// candidates returns those of the latest verify step. The details are those of the open question, if any.
func (e *executionView) candidates(questionDetails string) []*candidate {
	var candidates []*candidate
	for _, item := range e.latestItems("verify", "change") {
		candidates = append(candidates, e.readCandidate(item))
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

// readCandidate reads an item of a verify node.
func (e *executionView) readCandidate(item node.Args) *candidate {
	change := item.Nested("change")
	patchFile := e.fileName(item.String("patch_file"))
	c := &candidate{
		Workspace: item.String("workspace"),
		Agent:     item.String("agent"),
		Answer:    item.String("output"),
		Verdict:   item.String("verdict"),
		Proof:     readProof(item),
		Attempts:  item.Int("attempts"),
		CostUSD:   item.Float("total_cost_usd"),
		HasCost:   item.Has("total_cost_usd"),
		Additions: change.Int("additions"),
		Deletions: change.Int("deletions"),
		TestEdits: item.Strings("test_edits"),
		Protected: item.Strings("protected"),
		PatchLink: e.fileLink(patchFile),
		diff:      change.String("diff"),
		patchFile: patchFile,
	}
	addCheck := func(field, title string) {
		if run := item.Nested(field); run.Object != nil {
			c.Checks = append(c.Checks, e.readCheckRun(title, run))
		}
	}
	addCheck("before", "Before the change")
	addCheck("after", "After the change")
	addCheck("with_original_tests", "With the original tests")
	return c
}

func (e *executionView) readCheckRun(title string, run node.Args) checkRun {
	check := checkRun{
		Title:    title,
		Result:   "failed",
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
	patch, isWhole := s.readPatch(ctx, executionID, c)
	d := parseDiff(patch)
	if !isWhole {
		d.Truncated = true
	}
	var flagged, others []*changedFile
	for _, file := range d.Files {
		file.IsTest = slices.ContainsFunc(c.TestEdits, file.hasName)
		file.IsProtected = slices.ContainsFunc(c.Protected, file.hasName)
		if file.IsTest || file.IsProtected {
			flagged = append(flagged, file)
		} else {
			others = append(others, file)
		}
	}
	d.Files = slices.Concat(flagged, others)
	return d
}

// readPatch returns as much of a candidate's patch as can be had.
func (s *Site) readPatch(ctx context.Context, executionID string, c *candidate) (patch string, isWhole bool) {
	if len(c.diff) < wholeDiffBytes {
		return c.diff, true
	}
	var file patchBuffer
	err := s.Executions.File(ctx, &file, executionID, c.patchFile)
	if file.content.Len() <= len(c.diff) {
		return c.diff, err == nil
	}
	return s.Redactor.Text(file.content.String()), err == nil
}

// patchBuffer keeps what is written to it, and fails once it has more than maxPatchBytes.
type patchBuffer struct{ content bytes.Buffer }

func (b *patchBuffer) Write(p []byte) (int, error) {
	if b.content.Len() > maxPatchBytes {
		return 0, io.ErrShortWrite
	}
	return b.content.Write(p)
}
