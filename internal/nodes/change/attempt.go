package change

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// The verdicts.
const (
	passed      = "passed"
	failed      = "failed"
	unchanged   = "unchanged"
	testsEdited = "tests_edited"
	protected   = "protected"
)

// attempt is one visit of a workspace to the verify node.
type attempt struct {
	verifier
	w     *workspace.Workspace
	check workspace.Check
	// input is the agent's result, and earlier what the last visit has left, if there was one.
	args, input, earlier node.Args

	change               *workspace.Change
	testEdits, forbidden []string
	// These are runs of the check, as the item has them. They may be nil.
	before, after, original node.Args
}

func (a *attempt) say(text string) {
	if len(a.call.Input) > 1 {
		text = a.w.ID + ": " + text
	}
	a.call.Report(node.Event{Kind: node.Log, Text: text})
}

func (a *attempt) judge(ctx context.Context, dir string) (*value.Object, error) {
	unlock, err := a.w.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	before, err := a.Baseline(ctx, a.w, a.check)
	if err != nil {
		return nil, err
	}
	if a.before = a.describe(before); a.args.Bool("baseline") {
		if code := before.Process.ExitCode; code == 126 || code == 127 {
			a.call.Warn("the check could not run a program: %.300s", strings.TrimSpace(before.Output))
		}
		a.say("without a change, the check " + outcome(a.before))
		return extended(a.input.Object, value.NewObject("workspace", a.w.ID, "before", a.before.Object, "feedback", nil)), nil
	}
	if err := a.gather(ctx, dir); err != nil {
		return nil, err
	}
	proved := ""
	if a.verdict() == passed {
		proved = a.change.Tree
	}
	json := a.result()
	a.say(fmt.Sprintf("attempt %d: %s", a.number(), a.finding()))
	return json, a.w.SetProved(proved)
}

// gather reads the change, and runs the checks that can decide anything.
func (a *attempt) gather(ctx context.Context, dir string) (err error) {
	if a.change, err = a.w.Snapshot(ctx, a.Sandbox); err != nil {
		return err
	} else if a.change.Complaints != "" {
		a.call.Warn("some files are not in the patch: %s", a.change.Complaints)
	}
	for _, f := range a.change.Files {
		if protect := a.args.Strings("protect"); f.From != "" && workspace.Matches(protect, f.From) {
			a.forbidden = append(a.forbidden, f.From)
		} else if workspace.Matches(protect, f.Path) {
			a.forbidden = append(a.forbidden, f.Path)
		}
	}
	edits := a.w.TestEdits(ctx, a.change, a.check, a.args.Strings("tests"))
	for _, f := range edits {
		a.testEdits = append(a.testEdits, f.Path)
	}
	switch {
	case len(a.change.Files) == 0 || a.forbidden != nil:
		return nil
	case a.repeats(): // a flaky check must not get a second chance on the same files
		a.after, a.original = a.earlier.Nested("after"), a.earlier.Nested("with_original_tests")
		return nil
	}
	after, err := a.Run(ctx, a.w, a.check, a.change.Tree, filepath.Join(dir, "after.log"))
	if err != nil {
		return err
	} else if a.after = a.describe(after); !after.Passed() || edits == nil || a.args.Bool("allow_test_edits") {
		return nil
	}
	tree, err := a.w.Without(ctx, a.change, edits)
	if err != nil {
		return err
	}
	original, err := a.Run(ctx, a.w, a.check, tree, filepath.Join(dir, "original-tests.log"))
	if err == nil {
		a.original = a.describe(original)
	}
	return err
}

func (a *attempt) describe(o *workspace.Outcome) node.Args {
	p := o.Process
	json := value.NewObject(
		"passed", o.Passed(), "exit_code", value.Int(p.ExitCode), "timed_out", p.TimedOut, "duration_seconds", value.Float(float64(p.Duration.Milliseconds())/1000),
		"output", o.Output, "log_file", orNull(o.Log), "refused_hosts", value.Strings(p.Refused), "sandbox", isolation.Report(a.call, p),
	)
	if p.Limit != "" {
		json.Set("limit", p.Limit)
	}
	return node.Args{Object: json}
}

func (a *attempt) number() int { return a.earlier.Int("attempts") + 1 }

// repeats reports whether the files are as they were at the last visit.
func (a *attempt) repeats() bool { return a.change.Tree == a.earlier.String("tree") }

func (a *attempt) verdict() string {
	switch {
	case len(a.change.Files) == 0:
		return unchanged
	case a.forbidden != nil:
		return protected
	case !a.after.Bool("passed"):
		return failed
	case a.original.Object != nil && !a.original.Bool("passed"):
		return testsEdited
	}
	return passed
}

// goesOn reports whether another turn could help. It cannot once an agent has failed, or has
// had a turn and changed nothing.
func (a *attempt) goesOn() bool {
	verdict := a.verdict()
	return verdict != passed && verdict != unchanged && !a.repeats() && !a.input.Has("error") && a.number() < a.args.Int("attempts")
}

func (a *attempt) result() *value.Object {
	object := func(run node.Args) any {
		if run.Object == nil {
			return nil
		}
		return run.Object
	}
	json := extended(a.input.Object, value.NewObject(
		"workspace", a.w.ID, "passed", a.verdict() == passed, "verdict", a.verdict(), "reason", a.reason(), "attempts", value.Int(a.number()),
		"before", object(a.before), "after", object(a.after), "with_original_tests", object(a.original),
		"change", extended(describeChange(a.change), value.NewObject("tree", a.change.Tree)), "patch_file", a.w.PatchFile(),
		"test_edits", listed(a.testEdits), "protected", listed(a.forbidden), "feedback", nil,
		"total_cost_usd", total(a.earlier, "total_cost_usd", a.input.Get("cost_usd")),
		"total_tokens", total(a.earlier, "total_tokens", a.input.Nested("usage").Get("total_tokens")),
	))
	summary := a.summary(node.Args{Object: json})
	json.Set("evidence", strings.ReplaceAll("    "+strings.ReplaceAll(summary, "\n", "\n    "), "\n    \n", "\n\n"))
	if a.w.Uncommitted != nil {
		summary += "\nLeft out  uncommitted changes to " + some(a.w.Uncommitted)
	}
	if json.Set("summary", summary); a.goesOn() {
		json.Set("feedback", a.feedback())
	}
	return json
}
