package change

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/proof/check"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// This file turns typed values into the fields of items, and back.

// maxTestOutputs is for how many tests an item has the output.
const maxTestOutputs = 20

// turn is what an item says of the agent's turn that led to it.
type turn struct {
	// happened is false if the item does not come from an agent.
	happened bool
	// output is the agent's last text. After an interruption it may be an error's.
	output       string
	interruption *proof.Interruption
	cost         proof.Cost
}

func readTurn(item *value.Object) turn {
	fields := node.Args{Object: item}
	t := turn{
		output: fields.String("output"),
		cost:   proof.Cost{USD: readFigure(fields, "cost_usd"), Tokens: readFigure(fields.Nested("usage"), "total_tokens")},
	}
	if fields.Has("error") || fields.Has("error_kind") {
		t.interruption = &proof.Interruption{Kind: fields.String("error_kind"), Message: fields.String("error")}
	}
	t.happened = fields.Has("output") || t.interruption != nil
	return t
}

func readFigure(fields node.Args, name string) *float64 {
	number, ok := fields.Get(name).(value.Number)
	if !ok {
		return nil
	}
	return new(number.Float())
}

func readTotalCost(fields node.Args) proof.Cost {
	return proof.Cost{USD: readFigure(fields, "total_cost_usd"), Tokens: readFigure(fields, "total_tokens")}
}

func figureField(figure *float64) any {
	if figure == nil {
		return nil
	}
	return value.Float(*figure)
}

// runField returns null for a check that was not run.
func runField(run *proof.Run) any {
	if run == nil {
		return nil
	}
	fields := value.NewObject(
		"passed", run.Passed,
		"exit_code", value.Int(run.ExitCode),
		"timed_out", run.TimedOut,
		"duration_seconds", value.Float(float64(run.Duration.Milliseconds())/1000),
		"output", run.Output,
		"failures", run.Failures(),
		"log_file", orNull(run.LogFile),
		"refused_hosts", value.Strings(run.RefusedHosts),
		"sandbox", run.Sandbox,
	)
	if run.Limit != "" {
		fields.Set("limit", run.Limit)
	}
	return fields
}

// testFields returns the names in each list of tests, and what they printed when they failed.
func testFields(tests proof.Tests) *value.Object {
	output := &value.Object{}
	for _, test := range slices.Concat(tests.Broken, tests.Failing, tests.Flaky, tests.Fixed, tests.Added, tests.Missing, tests.Excused) {
		if test.Output != "" && output.Len() < maxTestOutputs {
			output.Set(test.Name, test.Output)
		}
	}
	return value.NewObject(
		"fixed", value.Strings(proof.Names(tests.Fixed)),
		"added", value.Strings(proof.Names(tests.Added)),
		"broken", value.Strings(proof.Names(tests.Broken)),
		"failing", value.Strings(proof.Names(tests.Failing)),
		"missing", value.Strings(proof.Names(tests.Missing)),
		"flaky", value.Strings(proof.Names(tests.Flaky)),
		"allowed", value.Strings(proof.Names(tests.Excused)),
		"output", output,
	)
}

func changeFields(c *workspace.Change) *value.Object {
	files := []any{}
	for _, f := range c.Files {
		file := value.NewObject(
			"path", f.Path,
			"status", string(f.Status),
			"additions", value.Int(f.Additions),
			"deletions", value.Int(f.Deletions),
		)
		if f.Status == workspace.Renamed {
			file.Set("from", f.From)
		}
		files = append(files, file)
	}
	additions, deletions := c.Lines()
	return value.NewObject(
		"files", files,
		"additions", value.Int(additions),
		"deletions", value.Int(deletions),
		"stat", c.Stat,
		"diff", c.Diff,
	)
}

// baselineFields returns what the verify node adds to an item, if it has only run the check without a change.
func baselineFields(w *workspace.Workspace, c check.Check, before *proof.Run) *value.Object {
	return value.NewObject("workspace", w.ID, "check", c.Line, "check_folder", c.Folder, "before", runField(before), "feedback", nil)
}

// judgementFields returns what the verify node adds to an item.
func judgementFields(w *workspace.Workspace, j judgement) *value.Object {
	change := changeFields(j.change)
	change.Set("tree", j.change.Tree)
	protected := j.Protected
	for _, refusal := range refusalsOf(j.change) {
		protected = append(protected, refusal.Path)
	}
	var unopened []string
	if j.After != nil {
		unopened = j.After.Unopened
	}
	var feedback any
	if j.ShouldRetry() {
		feedback = j.Feedback()
	}
	// What an agent has written could quote an encrypted file.
	quoteAgents := !w.HasEncryptedFiles(j.change)
	var publicAnswer any
	if quoteAgents && j.Interruption == nil {
		publicAnswer = orNull(j.answer)
	}
	return value.NewObject(
		"workspace", w.ID,
		"passed", j.Verdict() == proof.Passed,
		"verdict", string(j.Verdict()),
		"reason", j.Reason(),
		"proof", string(cmp.Or(j.Level, proof.None)),
		"tests", testFields(j.Tests),
		"unopened", value.Strings(unopened),
		"question", orNull(j.Question),
		"opinion", opinionField(j.Opinion),
		"check", j.Check,
		"check_folder", j.folder,
		"attempts", value.Int(j.Number),
		"before", runField(j.Before),
		"after", runField(j.After),
		"with_original_tests", runField(j.WithOriginalTests),
		"hook", runField(j.Hook),
		"change", change,
		"patch_file", w.PatchFile(),
		"test_edits", value.Strings(j.TestEdits),
		"protected", value.Strings(protected),
		"files_left_out", value.Strings(j.filesLeftOut(w)),
		"feedback", feedback,
		"total_cost_usd", figureField(j.Cost.USD),
		"total_tokens", figureField(j.Cost.Tokens),
		"evidence", markdownBlock(j.Receipt(quoteAgents)),
		"public_answer", publicAnswer,
		"summary", j.summaryForUser(w),
	)
}

// markdownBlock indents a text, which Markdown then shows as it is.
func markdownBlock(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if line != "" {
			lines[i] = "    " + line
		}
	}
	return strings.Join(lines, "\n")
}

// withFields returns a copy of an object with the fields of others.
func withFields(o *value.Object, others ...*value.Object) *value.Object {
	o = o.Clone()
	for _, other := range others {
		o.Merge(other)
	}
	return o
}

func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}
