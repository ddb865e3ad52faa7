package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Community describes the Claude Code node of n8n's community packages, as the sandboxed
// claudeCode node with that one's parameters and output.
func Community(runner *agent.Runner) *node.Type {
	e := &executor{adapter: agent.Claude(), runner: runner}
	text := func(name, doc string) node.Param { return node.Param{Name: name, Kind: node.String, Doc: doc} }
	tools := func(name, doc string) node.Param {
		return node.Param{Name: name, Kind: node.List, Of: &node.Param{Kind: node.String}, Doc: doc}
	}
	// The first release had these among its options.
	shared := func(note string) []node.Param {
		return []node.Param{
			text("model", "The model; `sonnet` by default."+note),
			{Name: "maxTurns", Kind: node.Integer, Min: 1, Max: 1e6, Doc: "The most model calls. Without it there is no limit but time." + note},
			{Name: "timeout", Kind: node.Number, Min: 0.01, Max: 30 * 24 * 3600, Doc: "Seconds; 300 by default." + note},
			tools("allowedTools", "With `requirePermissions`: the tools that need no approval."+note),
		}
	}
	return &node.Type{
		Name: "n8n-nodes-claudecode.claudeCode", AnyScope: true,
		Summary: "Runs Claude Code with the parameters and output of n8n's community node, under any npm scope.",
		Doc: "It is [claudeCode](#claudecode) at the `standard` level: the agent has its project, and no network but its model. " +
			"A turn that fails, fails the node. For anything more, use that node.",
		Versions: []float64{1},
		Effects:  true, N8nExpressions: true,
		Credentials: e.adapter.Credentials(""), Requires: []string{e.adapter.Binary},
		Params: append([]node.Param{
			{Name: "operation", Kind: node.String, Choices: []string{"query", "continue"}, Default: "query", Doc: "`continue` resumes the last conversation that such a node had in the same project."},
			{Name: "prompt", Kind: node.String, Required: true, Doc: "The task."},
			{Name: "projectPath", Kind: node.String, Pieces: true, Doc: "The folder to work in. The default is the one that nightherd runs in."},
			{Name: "outputFormat", Kind: node.String, Choices: []string{"structured", "messages", "text"}, Default: "structured", Doc: "Which of the fields below the item has."},
			tools("disallowedTools", "The tools that it may not use."),
			{Name: "additionalOptions", Kind: node.Object, Fields: append([]node.Param{
				text("systemPrompt", "Further instructions."),
				{Name: "requirePermissions", Kind: node.Boolean, Default: false, Doc: "Deny the tools that would need an approval. The turn then fails as blocked."},
				text("permissionMode", "Claude Code's permission mode, in place of that."),
				text("fallbackModel", "The model to use if the first is overloaded."),
				{Name: "maxThinkingTokens", Kind: node.Integer, Min: 0, Max: 1e7, Doc: "The most tokens of thinking in one reply; 0 leaves it to the CLI."},
				node.Ignored("debug"),
			}, shared(" The same as above.")...)},
		}, shared("")...),
		Fields: []node.Field{
			{Name: "result", Type: "string", Doc: "The final text. Not for `messages`."},
			{Name: "success", Type: "boolean", Doc: "Always true. Not for `messages`."},
			{Name: "duration_ms", Type: "number", Doc: "For `text`: how long the turn took."},
			{Name: "total_cost_usd", Type: "number", Doc: "For `text`: what the turn cost."},
			{Name: "messages", Type: "list", Doc: "The CLI's events. Not for `text`."},
			{Name: "messageCount", Type: "number", Doc: "For `messages`."},
			{Name: "summary", Type: "object", Doc: "For `structured`: `userMessageCount`, `assistantMessageCount`, `toolUseCount`, `hasResult` and `toolsAvailable`."},
			{Name: "metrics", Type: "object", Doc: "For `structured`: `duration_ms`, `num_turns`, `total_cost_usd` and `usage`."},
			{Name: "errorType", Type: "string", Doc: "Beside `error`, if the node continues after one: `timeout` or `execution_error`."},
			{Name: "itemIndex", Type: "number", Doc: "Beside `error`: the index of the input item that failed."},
		},
		Flow: node.Makes,
		Permissions: func(args node.Args) node.Permissions {
			// An expression that is only sketched could give any folder.
			path := node.Args{Object: value.NewObject("projectPath", args.Parts("projectPath").Value())}
			if args.Parts("projectPath").Sketched() {
				path.Set("projectPath", node.Unknown)
			}
			r := agentPermissions(e.adapter, path, "projectPath")
			r.Own = []string{"success", "duration_ms", "total_cost_usd", "messageCount", "errorType", "itemIndex"}
			return r
		},
		Run: e.runCommunity,
	}
}

// maxMessages is the size of the events that one item holds.
const maxMessages = 64 << 20

func (e *executor) runCommunity(ctx context.Context, call *node.Call) (node.Outputs, error) {
	return call.Work(ctx, len(call.Input), 1, func(i int, args node.Args) (node.Task, error) {
		req, err := e.communityRequest(call, args)
		return func(ctx context.Context, dir string) (*value.Object, error) {
			var messages []any
			size := 0
			req.Event = func(event *value.Object) {
				if size += len(value.JSON(event)); size <= maxMessages || event.Get("type") == "result" {
					messages = append(messages, event)
				} else {
					call.Warn("messages leaves out the events beyond %d MiB; they are in %s", maxMessages>>20, dir)
				}
			}
			if args.String("operation") == "continue" {
				if req.SessionID = e.runner.Latest(e.adapter, req.Dir); req.SessionID == "" {
					call.Warn("there is no earlier conversation in %s, so this starts one", req.Dir)
				}
			}
			req.Payer.Item = i
			r := &itemRun{runner: e.runner, call: call, item: i, candidates: []candidate{{e.adapter, req}}, maxWait: defaultLimitWait}
			_, result, err := r.run(ctx, dir)
			if err != nil {
				return nil, err
			}
			if result.Process != nil {
				isolation.Report(call, result.Process)
			}
			if err := e.runner.SetLatest(e.adapter, req.Dir, result.SessionID); err != nil {
				call.Warn("the conversation cannot be continued: %v", err)
			}
			if result.Kind != "" {
				errorType := map[bool]string{true: "timeout", false: "execution_error"}[result.Kind == agent.KindTimeout]
				return nil, turnFailure(i, result, value.NewObject("errorType", errorType, "itemIndex", value.Int(i)))
			}
			return communityItem(args.String("outputFormat"), result, messages), nil
		}, err
	})
}

func (e *executor) communityRequest(call *node.Call, args node.Args) (req agent.Request, err error) {
	options := args.Nested("additionalOptions")
	either := func(name string) node.Args {
		if options.Has(name) && !args.Has(name) {
			return options
		}
		return args
	}
	mode := options.String("permissionMode")
	req = agent.Request{
		Prompt: args.String("prompt"), SystemPrompt: options.String("systemPrompt"), Model: cmp.Or(either("model").String("model"), "sonnet"),
		Level: sandbox.Standard, Limits: isolation.AgentLimits().Read(node.Args{}, sandbox.Standard),
		Timeout:       cmp.Or(isolation.Timeout(either("timeout"), "timeout"), 5*time.Minute),
		Payer:         isolation.Payer(call),
		Redactor:      call.Redactor,
		AskPermission: mode != "bypassPermissions" && (mode != "" || options.Bool("requirePermissions")),
	}
	if tokens := options.Int("maxThinkingTokens"); tokens > 0 {
		req.Env = map[string]string{"MAX_THINKING_TOKENS": fmt.Sprint(tokens)}
	}
	for _, option := range [][2]string{
		{"max-turns", either("maxTurns").String("maxTurns")}, {"fallback-model", options.String("fallbackModel")}, {"permission-mode", mode},
		{"allowed-tools", strings.Join(either("allowedTools").Strings("allowedTools"), ",")}, {"disallowed-tools", strings.Join(args.Strings("disallowedTools"), ",")},
	} {
		if option[1] != "" {
			req.ExtraArgs = append(req.ExtraArgs, "--"+option[0]+"="+option[1])
		}
	}
	path := args.Parts("projectPath")
	dir := strings.TrimSpace(value.Text(path.Value()))
	if dir == "" && len(path) > 0 && path[0].Evaluated {
		// The community node would turn the agent loose in n8n's own folder.
		return req, errors.New("parameters.projectPath: the expression gave no value")
	}
	if req.Key, err = isolation.Key(call, e.adapter, ""); err != nil {
		return req, err
	}
	return req, e.prepare(call, &req, "projectPath", filepath.Clean(dir))
}

func communityItem(format string, r *agent.Result, messages []any) *value.Object {
	var cost any
	if r.Cost != nil {
		cost = value.Float(*r.Cost)
	}
	counts, final, tools := map[any]int{}, &value.Object{}, any([]any{})
	for _, m := range messages {
		event := m.(*value.Object)
		counts[value.Text(event.Get("type"))]++
		if first, _ := value.ParsePath("message.content[0].type").Get(event); first == "tool_use" {
			counts[first]++
		}
		if event.Get("type") == "result" {
			final = event
		} else if event.Get("subtype") == "init" && event.Has("tools") {
			tools = event.Get("tools")
		}
	}
	took := value.Int(r.Process.Duration.Milliseconds())
	switch format {
	case "text":
		return value.NewObject("result", r.Output, "success", true, "duration_ms", took, "total_cost_usd", cost)
	case "messages":
		return value.NewObject("messages", messages, "messageCount", value.Int(len(messages)))
	}
	return value.NewObject(
		"messages", messages,
		"summary", value.NewObject("userMessageCount", value.Int(counts["user"]), "assistantMessageCount", value.Int(counts["assistant"]),
			"toolUseCount", value.Int(counts["tool_use"]), "hasResult", true, "toolsAvailable", tools),
		"result", r.Output,
		"metrics", value.NewObject("duration_ms", took, "num_turns", final.Get("num_turns"), "total_cost_usd", cost, "usage", final.Get("usage")),
		"success", true,
	)
}
