package change

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/proof/check"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// MaxAttempts is how often an agent can be sent back to its work.
const MaxAttempts = 100

// Verify describes the node that runs a check on a workspace's patch.
func Verify(runner *sandbox.Runner) *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-nightherd.verify",
		Summary: "Runs a check on a workspace's patch in a fresh sandbox, and sends the agent back to work while it fails.",
		Doc: "Connect `again` to the agent. Items wait here until none has to go back to it, and then all leave by `done`, " +
			"whether they have passed or not. They keep their fields. See [Verify](workspaces.md#verify).",
		Versions:    []float64{1},
		Effects:     true,
		Repeatable:  node.AlwaysRepeatable,
		Concurrent:  true,
		Outputs:     []string{"done", "again"},
		Params:      slices.Concat(verifyParamList(), isolation.AgentLimits().Params()),
		Fields:      slices.Concat(verifyFields(), briefingFieldList(), obstacleFields()),
		Flow:        node.Makes,
		Permissions: verifyPermissions,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return runVerify(ctx, call, runner)
		},
	}
}

func verifyParamList() []node.Param {
	return []node.Param{
		{
			Name: "command", Kind: node.String, MayBeEmpty: true, Pieces: true,
			Doc: "The check: a line for `sh`, which exits with 0 if the work is done. It runs in the folder that the workspace node " +
				"named. The default is [the project's own](proof.md#finding-the-check).",
		},
		workspaceParam(),
		{
			Name: "baseline", Kind: node.Boolean, Default: false,
			Doc: "Only run the check without the change, and give `before`. A later node with the same check does not repeat that.",
		},
		taskParam(),
		{
			Name: "attempts", Kind: node.Integer, Default: value.Int(1), Min: 1, Max: MaxAttempts,
			Doc: "How often a workspace may come here.",
		},
		patternsParam("protect", "Files that the change must not touch."),
		patternsParam("tests", "Further files that count as tests."),
		{
			Name: "allow_test_edits", Kind: node.Boolean, Default: false,
			Doc: "Accept a pass that depends on edits to tests or their settings, and the removal of tests by such edits.",
		},
		patternsParam("allow_edits_to", "Accept that only for these files, and for tests with these names."),
		{
			Name: "allow_failing", Kind: node.List, Of: &node.Param{Kind: node.String},
			Doc: "Patterns for the names of tests that fail already, and may go on failing.",
		},
		{Name: "require_proof", Kind: node.Boolean, Default: false, Doc: "Refuse a change whose `proof` is `none`."},
		patternsParam("junit", "The JUnit XML files that the check writes, if they are in no usual place."),
		{
			Name: "review", Kind: node.Any, MayBeEmpty: true,
			Doc: "For an item that has passed here and comes again: the item of an agent that has read its change, with the list " +
				"`structured.objections`. That is no new attempt. Its cost is added, and objections go back to the author.",
		},
		historyParam(),
		isolation.TimeoutParam("timeout_seconds", 1800, "Seconds for each run of the check."),
		isolation.EnvParam("Environment variables for the check."),
		{
			Name: "sandbox", Kind: node.String, Choices: sandbox.Levels()[1:], Default: string(sandbox.Standard),
			Doc: "The [isolation level](sandbox.md#levels).",
		},
		{Name: "concurrency", Kind: node.Integer, Default: value.Int(1), Min: 1, Max: 64, Doc: "How many items to check at once."},
	}
}

func verifyFields() []node.Field {
	return []node.Field{
		{Name: "workspace", Type: "string", Doc: "The workspace's id."},
		{Name: "passed", Type: "boolean", Doc: "Whether the verdict is `passed`."},
		{Name: "verdict", Type: "string", Doc: "`passed`, `failed`, `tests_edited`, `protected`, `unchanged`, `unfinished`, " +
			"`unproved` or `blocked`."},
		{Name: "proof", Type: "string", Doc: "What shows that the change works: `tests`, `check` or `none`."},
		{Name: "tests", Type: "object", Doc: "The names of the tests that are `fixed`, `added`, `broken`, `failing`, `missing`, `flaky` " +
			"and `allowed`, and in `output` what the failed ones printed."},
		{Name: "unopened", Type: "list", Doc: "The changed files that the check never opened."},
		{Name: "question", Type: "string or null", Doc: "For `blocked`: what the agent has asked."},
		{Name: "opinion", Type: "object or null", Doc: "After a `review`: its `agent`, its `objections`, and an `error_kind` or null."},
		{Name: "check", Type: "string", Doc: "The check that was run."},
		{Name: "check_folder", Type: "string", Doc: "Where it ran, from the top of the repository."},
		{Name: "reason", Type: "string", Doc: "The verdict as a sentence."},
		{Name: "attempts", Type: "number", Doc: "How often the workspace has come here."},
		{Name: "before", Type: "object or null", Doc: "The run of the check before the change: `passed`, `exit_code`, `timed_out`, " +
			"`duration_seconds`, the first and last 6 KiB of `output`, the `failures` with their own output, `log_file`, " +
			"`refused_hosts` and `sandbox`."},
		{Name: "after", Type: "object or null", Doc: "The run of the check with the change, in the same form."},
		{Name: "with_original_tests", Type: "object or null", Doc: "The run with the change but the original tests, in the same form."},
		{Name: "hook", Type: "object or null", Doc: "The run of your [pre-commit hook](repositories.md#hooks), in the same form."},
		{Name: "change", Type: "object", Doc: "Its `files`, `additions`, `deletions` and `stat`, and up to 256 KiB of its `diff`."},
		{Name: "patch_file", Type: "string", Doc: "The whole change, for `git apply`."},
		{Name: "test_edits", Type: "list", Doc: "The changed files that are tests or their settings."},
		{Name: "protected", Type: "list", Doc: "The changed files that `protect` names, and those that cannot be committed."},
		{Name: "files_left_out", Type: "list", Doc: "Your uncommitted and untracked files that the commit will not have."},
		{Name: "feedback", Type: "string or null", Doc: "On `again`: the agent's next prompt."},
		{Name: "total_cost_usd", Type: "number or null", Doc: "The sum of the items' `cost_usd`. Null if one was unknown."},
		{Name: "total_tokens", Type: "number or null", Doc: "The sum of the items' `usage`. Null if one was unknown."},
		{Name: "summary", Type: "string", Doc: "All this, for a person."},
		{Name: "evidence", Type: "string", Doc: "The receipt for a commit or a pull request. It names nothing on your machine."},
		{Name: "public_answer", Type: "string or null", Doc: "The agent's answer, unless it was cut off or could quote an encrypted file."},
	}
}

func verifyPermissions(args node.Args) node.Permissions {
	r := node.Permissions{Source: "the check in", Keeps: true}
	r.Own = []string{"workspace", "passed", "verdict", "proof", "attempts", "patch_file", "total_cost_usd", "total_tokens"}
	r.Needs = []policy.Need{policy.Node("verify", "it runs a command in a workspace")}
	r.Guard(isolation.AsSetting, "protect", "tests", "sandbox", "env", "junit")
	r.Guard(isolation.AsSetting, "allow_test_edits", "allow_edits_to", "allow_failing", "require_proof")
	isolation.NeedWorkspaces(&r)
	isolation.GuardLine(&r, "command", args.Parts("command"))
	return r
}

func runVerify(ctx context.Context, call *node.Call, runner *sandbox.Runner) (node.Outputs, error) {
	// If this fails, it fails again below, as that item's error.
	first, _ := call.Args(ctx, 0)
	outputs, err := call.Work(ctx, len(call.Input), max(1, first.Int("concurrency")), func(i int, args node.Args) (node.Task, error) {
		w, err := openWorkspace(call, i, args)
		if err != nil {
			return nil, err
		}
		params, err := readVerifyParams(args, w)
		if err != nil {
			return nil, err
		}
		params.addProject(call, args, w)
		input := call.Input[i].JSON
		v := &verification{
			sandbox:   runner,
			call:      call,
			workspace: w,
			params:    params,
			turn:      readTurn(input),
			task:      readTask(args, input),
			item:      i,
			previous:  readPreviousAttempt(call.State, w.ID),
			review:    readReview(args.Nested("review"), call.Redactor.Text),
		}
		// The summary cuts the answer short, and half of a secret could not be masked any more.
		v.turn.output = call.Redactor.Text(v.turn.output)
		if v.review != nil {
			v.previous = readAttempt(node.Args{Object: input})
		}
		v.useHistory(args.Nested("history"))
		return func(ctx context.Context, _ string) (*value.Object, error) {
			fields, err := v.run(ctx)
			if err != nil {
				return nil, isolation.Failure(err)
			}
			return withFields(input, fields), nil
		}, nil
	})
	if err != nil {
		return nil, err
	}
	if call.Binding.Written("history") != nil {
		return node.Outputs{outputs[0], nil}, nil
	}
	return route(call, outputs[0]), nil
}

// verifyParams are the verify node's parameters for one item.
type verifyParams struct {
	// check has no line until the project's own has been found. foundIn is then the file that it comes from.
	check          check.Check
	foundIn        string
	baselineOnly   bool
	attempts       int
	protect, tests []string
	rules          proof.Rules
	requireProof   bool
}

// repeatCommand returns the command that judges the published commit by the same rules.
func (p verifyParams) repeatCommand(source *workspace.Source) string {
	base := "HEAD~1"
	if source.Merge != nil {
		base = shell.Quote("HEAD^2")
	}
	words := []string{"nightherd verify HEAD --base", base, "--verify", shell.Quote(p.check.Line)}
	addIf := func(isSet bool, flag string) {
		if isSet {
			words = append(words, flag)
		}
	}
	addEach := func(flag string, patterns []string) {
		for _, pattern := range patterns {
			words = append(words, flag+"="+shell.Quote(pattern))
		}
	}
	addIf(p.check.Folder != ".", "-C "+shell.Quote(p.check.Folder))
	addIf(p.requireProof, "--require-proof")
	addIf(source.Packages, "--allow-packages")
	addIf(source.Project.Given.NoHooks, "--no-hooks")
	addIf(p.rules.AllowAllEdits, "--allow-test-edits")
	addEach("--allow-test-edits", p.rules.AllowEdits)
	addEach("--allow-failing", p.rules.AllowFailing)
	addEach("--junit", p.check.JUnit)
	addEach("--include", source.Include)
	return strings.Join(append(words, repeatFlags(source.Project.Given)...), " ")
}

func readVerifyParams(args node.Args, w *workspace.Workspace) (verifyParams, error) {
	script, err := isolation.Line(args.Parts("command"))
	if err != nil {
		return verifyParams{}, fmt.Errorf("parameters.command: %w", err)
	}
	env := isolation.Env(args)
	maps.Copy(env, script.Env)
	level := sandbox.Level(args.String("sandbox"))
	return verifyParams{
		check: check.Check{
			Line:     script.Line,
			Programs: script.Programs,
			Folder:   filepath.Clean(w.Folder),
			Env:      env,
			JUnit:    args.Strings("junit"),
			Level:    level,
			Timeout:  isolation.Timeout(args, "timeout_seconds"),
			Limits:   isolation.AgentLimits().Read(args, level),
			Hidden:   agent.HostConfigs(),
			Spared:   agent.Worktrees,
		},
		baselineOnly: args.Bool("baseline"),
		attempts:     args.Int("attempts"),
		protect:      args.Strings("protect"),
		tests:        args.Strings("tests"),
		rules: proof.Rules{
			AllowFailing:  args.Strings("allow_failing"),
			AllowAllEdits: args.Bool("allow_test_edits"),
			AllowEdits:    args.Strings("allow_edits_to"),
		},
		requireProof: args.Bool("require_proof"),
	}, nil
}
