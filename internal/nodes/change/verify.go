package change

import (
	"context"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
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
		Doc: "Connect `again` to the agent. Items wait here until none has to go round again, and then all leave by `done`, whether they have passed or not. " +
			"They keep their fields. See [Verify](workspaces.md#verify).",
		Versions: []float64{1},
		Effects:  true,
		Outputs:  []string{"done", "again"},
		Params: slices.Concat([]node.Param{
			{Name: "command", Kind: node.String, Required: true, Pieces: true, Doc: "The check: a line for `sh`, which exits with 0 if the work is done. It runs in the folder that the workspace node named."},
			workspaceParam(),
			{Name: "baseline", Kind: node.Boolean, Default: false, Doc: "Only run the check without the change, and give `before`. A later node with the same check does not repeat that."},
			{Name: "attempts", Kind: node.Integer, Default: value.Int(1), Min: 1, Max: MaxAttempts, Doc: "How often a workspace may come here."},
			patterns("protect", "Files that the change must not touch."),
			patterns("tests", "Further files that count as tests."),
			{Name: "allow_test_edits", Kind: node.Boolean, Default: false, Doc: "Accept a pass that depends on edits to tests or their settings."},
			isolation.TimeoutParam("timeout_seconds", 1800, "Seconds for each run of the check."),
			isolation.EnvParam("Environment variables for the check."),
			{Name: "sandbox", Kind: node.String, Choices: sandbox.Levels()[1:], Default: string(sandbox.Standard), Doc: "The [isolation level](sandbox.md#levels)."},
			{Name: "concurrency", Kind: node.Integer, Default: value.Int(1), Min: 1, Max: 64, Doc: "How many items to check at once."},
		}, isolation.AgentLimits().Params()),
		Fields: []node.Field{
			{Name: "workspace", Type: "string", Doc: "The workspace's id."},
			{Name: "passed", Type: "boolean", Doc: "Whether the verdict is `passed`."},
			{Name: "verdict", Type: "string", Doc: "`passed`, `failed`, `unchanged`, `tests_edited` or `protected`."},
			{Name: "reason", Type: "string", Doc: "The verdict as a sentence."},
			{Name: "attempts", Type: "number", Doc: "How often the workspace has come here."},
			{Name: "before", Type: "object or null", Doc: "The run of the check before the change: `passed`, `exit_code`, `timed_out`, " +
				"`duration_seconds`, the first and last 6 KiB of `output`, `log_file`, `refused_hosts` and `sandbox`."},
			{Name: "after", Type: "object or null", Doc: "The run of the check with the change, in the same form."},
			{Name: "with_original_tests", Type: "object or null", Doc: "The run with the change but the original tests, in the same form."},
			{Name: "change", Type: "object", Doc: "Its `files`, `additions`, `deletions` and `stat`, and up to 256 KiB of its `diff`."},
			{Name: "patch_file", Type: "string", Doc: "The whole change, for `git apply`."},
			{Name: "test_edits", Type: "list", Doc: "The changed files that are tests or their settings."},
			{Name: "protected", Type: "list", Doc: "The changed files that `protect` names."},
			{Name: "feedback", Type: "string or null", Doc: "On `again`: the agent's next prompt."},
			{Name: "total_cost_usd", Type: "number or null", Doc: "The sum of the items' `cost_usd`. Null if one was unknown."},
			{Name: "total_tokens", Type: "number or null", Doc: "The sum of the items' `usage`. Null if one was unknown."},
			{Name: "summary", Type: "string", Doc: "All this, for a person."},
			{Name: "evidence", Type: "string", Doc: "The same as a Markdown block, for a pull request. It names nothing on your machine."},
		},
		Flow:        node.Makes,
		Permissions: verifyPermissions,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			checker := workspace.Checker{Sandbox: runner, Redactor: call.Redactor}
			return verifier{checker, call}.run(ctx)
		},
	}
}

func verifyPermissions(args node.Args) node.Permissions {
	r := node.Permissions{Source: "the check in", Keeps: true, Own: []string{"workspace", "passed", "verdict", "attempts", "patch_file", "total_cost_usd", "total_tokens"}}
	r.Needs = []policy.Need{policy.Node("verify", "it runs a command in a workspace")}
	r.Guard(isolation.AsSetting, "protect", "tests", "allow_test_edits", "sandbox", "env")
	isolation.TouchWorkspaces(&r)
	isolation.GuardLine(&r, "command", args.Parts("command"))
	return r
}

type verifier struct {
	workspace.Checker
	call *node.Call
}

func (v verifier) run(ctx context.Context) (node.Outputs, error) {
	call := v.call
	// If this fails, it fails again below, as that item's error.
	first, _ := call.Args(ctx, 0)
	outputs, err := call.Work(ctx, len(call.Input), max(1, first.Int("concurrency")), func(i int, args node.Args) (node.Task, error) {
		w, err := open(call, i, args)
		if err != nil {
			return nil, err
		}
		check, err := readCheck(args, w)
		earlier := node.Args{Object: call.State}.Nested("workspaces").Nested(w.ID)
		return func(ctx context.Context, dir string) (*value.Object, error) {
			a := &attempt{verifier: v, args: args, w: w, check: check, earlier: earlier, input: node.Args{Object: call.Input[i].JSON}}
			json, err := a.judge(ctx, dir)
			return json, isolation.Failure(err)
		}, err
	})
	if err != nil {
		return nil, err
	}
	return route(call, outputs[0]), nil
}

func readCheck(args node.Args, w *workspace.Workspace) (workspace.Check, error) {
	script, err := isolation.Line(args.Parts("command"))
	if err != nil {
		return workspace.Check{}, fmt.Errorf("parameters.command: %w", err)
	}
	c := workspace.Check{
		Line: script.Line, Programs: script.Programs, Folder: filepath.Clean(w.Folder), Env: isolation.Env(args), Hidden: agent.HostConfigs(), Spared: agent.Worktrees,
		Level: sandbox.Level(args.String("sandbox")), Timeout: isolation.Timeout(args, "timeout_seconds"),
	}
	maps.Copy(c.Env, script.Env)
	c.Limits = isolation.AgentLimits().Read(args, c.Level)
	return c, nil
}

// route sends items round again, and holds the others back until there are none, so that what
// follows runs once and has them all. It keeps in the node's state what the next round needs.
func route(call *node.Call, items []value.Item) node.Outputs {
	state := node.Args{Object: call.State}
	var done, again []value.Item
	workspaces, held := &value.Object{}, slices.Clone(state.List("held"))
	for _, item := range items {
		if json := (node.Args{Object: item.JSON}); json.Has("feedback") && !item.Failed {
			again = append(again, item)
			workspaces.Set(json.String("workspace"), value.NewObject("attempts", json.Get("attempts"), "tree", json.Nested("change").Get("tree"),
				"total_cost_usd", json.Get("total_cost_usd"), "total_tokens", json.Get("total_tokens"), "after", json.Get("after"), "with_original_tests", json.Get("with_original_tests")))
		} else {
			done = append(done, item)
		}
	}
	call.State.Set("workspaces", workspaces)
	if len(again) > 0 {
		for _, item := range done {
			held = append(held, value.NewObject("run", value.Int(call.Run), "index", value.Int(item.From[0]), "failed", item.Failed, "json", item.JSON))
		}
		call.State.Set("held", held)
		return node.Outputs{nil, again}
	}
	var all []value.Item
	for _, h := range state.Objects("held") {
		_, first := call.Recall(h.Int("run"))
		all = append(all, value.Item{JSON: h.Nested("json").Object, From: []int{first + h.Int("index")}, Failed: h.Bool("failed")})
	}
	call.State.Delete("held")
	return node.Outputs{append(all, done...), nil}
}

// total adds what a turn has used to the sum so far. What is unknown once stays so.
func total(earlier node.Args, name string, turn any) any {
	sum, known := earlier.Get(name).(value.Number)
	if n, ok := turn.(value.Number); ok && (known || earlier.Object == nil) {
		return value.Float(math.Round((sum.Float()+n.Float())*1e9) / 1e9)
	}
	return nil
}
