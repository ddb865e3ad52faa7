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
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxMessages is the most bytes of the CLI's events that one item of the community node holds.
const maxMessages = 64 << 20

// communityFormat is what differs between the community nodes.
type communityFormat struct {
	// continues reports whether an item goes on with the last conversation in its project.
	continues func(args node.Args) bool
	output    func(args node.Args, r *agent.Result, messages []any) *value.Object
}

func (e *executor) runCommunity(ctx context.Context, call *node.Call) (node.Outputs, error) {
	return e.runInFormat(ctx, call, communityFormat{
		continues: func(args node.Args) bool { return args.String("operation") == "continue" },
		output:    communityOutput,
	})
}

func (e *executor) runInFormat(ctx context.Context, call *node.Call, format communityFormat) (node.Outputs, error) {
	return call.Work(ctx, len(call.Input), 1, func(item int, args node.Args) (node.Task, error) {
		req, err := e.communityRequest(call, args)
		if err != nil {
			return nil, err
		}
		req.Payer.Item = item
		return func(ctx context.Context, dir string) (*value.Object, error) {
			return e.runCommunityItem(ctx, call, format, args, req, dir)
		}, nil
	})
}

func (e *executor) runCommunityItem(
	ctx context.Context, call *node.Call, format communityFormat, args node.Args, req agent.Request, dir string,
) (*value.Object, error) {
	events := &eventList{call: call, dir: dir}
	req.Event = events.add
	if format.continues(args) {
		req.SessionID = e.runner.Latest(e.adapter, req.Dir)
		if req.SessionID == "" {
			call.Warn("there is no earlier conversation in %s, so this starts one", req.Dir)
		}
	}

	item := req.Payer.Item
	r := &itemRun{runner: e.runner, call: call, item: item, candidates: []candidate{{e.adapter, req}}, maxWait: defaultLimitWait}
	_, result, err := r.run(ctx, dir)
	if err != nil {
		return nil, err
	}
	if result.Process != nil {
		isolation.Report(call, result.Process) // for its warnings
	}
	if err := e.runner.SetLatest(e.adapter, req.Dir, result.SessionID); err != nil {
		call.Warn("the conversation cannot be continued: %v", err)
	}
	if result.Kind == "" {
		return format.output(args, result, events.messages), nil
	}

	errorType := "execution_error"
	if result.Kind == agent.KindTimeout {
		errorType = "timeout"
	}
	return nil, turnFailure(item, result, result.Problem, value.NewObject("errorType", errorType, "itemIndex", value.Int(item)))
}

// eventList keeps the CLI's events up to [maxMessages], and its result in any case.
type eventList struct {
	call *node.Call
	// dir has the transcript, with all the events.
	dir      string
	messages []any
	size     int
}

func (l *eventList) add(event *value.Object) {
	l.size += len(value.JSON(event))
	if l.size > maxMessages && event.Get("type") != "result" {
		l.call.Warn("messages leaves out the events beyond %d MiB; they are in %s", maxMessages>>20, l.dir)
		return
	}
	l.messages = append(l.messages, event)
}

// argsWith returns the place that has a parameter which may also be among the options. The top level comes first.
func argsWith(args node.Args, name string) node.Args {
	if options := args.Nested("additionalOptions"); options.Has(name) && !args.Has(name) {
		return options
	}
	return args
}

func (e *executor) communityRequest(call *node.Call, args node.Args) (req agent.Request, err error) {
	options := args.Nested("additionalOptions")
	mode := options.String("permissionMode")
	req = agent.Request{
		Prompt:        args.String("prompt"),
		SystemPrompt:  options.String("systemPrompt"),
		Model:         cmp.Or(argsWith(args, "model").String("model"), "sonnet"),
		ExtraArgs:     communityFlags(args),
		AskPermission: mode != "bypassPermissions" && (mode != "" || options.Bool("requirePermissions")),
		Level:         sandbox.Standard,
		Limits:        isolation.AgentLimits().Read(node.Args{}, sandbox.Standard),
		Timeout:       cmp.Or(isolation.Timeout(argsWith(args, "timeout"), "timeout"), 5*time.Minute),
		Payer:         isolation.Payer(call),
		Redactor:      call.Redactor,
	}
	if tokens := options.Int("maxThinkingTokens"); tokens > 0 {
		req.Env = map[string]string{"MAX_THINKING_TOKENS": fmt.Sprint(tokens)}
	}

	path := args.Parts("projectPath")
	dir := strings.TrimSpace(value.Text(path.Value()))
	if dir == "" && len(path) > 0 && path[0].Evaluated {
		// The community node would run the agent in n8n's own folder.
		return req, errors.New("parameters.projectPath: the expression gave no value")
	}
	if req.Key, err = e.communityKey(call); err != nil {
		return req, err
	}
	err = e.checkHost(call, &req, "projectPath", filepath.Clean(dir))
	return req, err
}

// communityKey returns the key of the node's credential, or nil for the user's login. In some forks of the
// package, a claudeCodeApi credential has no key.
func (e *executor) communityKey(call *node.Call) (*agent.Key, error) {
	if _, named := call.Node.Credentials[credential.ClaudeCode]; named {
		stored, err := call.GatewayCredential(credential.ClaudeCode)
		if err != nil {
			return nil, err
		}
		if fields := (node.Args{Object: stored}); fields.String("apiKey") != "" {
			return &agent.Key{Secret: fields.String("apiKey"), Type: credential.Anthropic, URL: fields.String("baseUrl")}, nil
		}
	}
	return isolation.Key(call, e.adapter, "")
}

// communityFlags returns Claude Code's flags for the parameters that a request has no field for.
func communityFlags(args node.Args) []string {
	var flags []string
	add := func(flag, setting string) {
		if setting != "" {
			flags = append(flags, flag+"="+setting)
		}
	}
	options := args.Nested("additionalOptions")
	add("--max-turns", argsWith(args, "maxTurns").String("maxTurns"))
	add("--fallback-model", options.String("fallbackModel"))
	add("--permission-mode", options.String("permissionMode"))
	add("--allowed-tools", strings.Join(argsWith(args, "allowedTools").Strings("allowedTools"), ","))
	add("--disallowed-tools", strings.Join(args.Strings("disallowedTools"), ","))
	return flags
}

func communityOutput(args node.Args, r *agent.Result, messages []any) *value.Object {
	cost := costOrNull(r.Cost)
	duration := value.Int(r.Process.Duration.Milliseconds())
	switch args.String("outputFormat") {
	case "text":
		return value.NewObject("result", r.Output, "success", true, "duration_ms", duration, "total_cost_usd", cost)
	case "messages":
		return value.NewObject("messages", messages, "messageCount", value.Int(len(messages)))
	}
	summary, final := summarize(messages)
	metrics := value.NewObject(
		"duration_ms", duration,
		"num_turns", final.Get("num_turns"),
		"total_cost_usd", cost,
		"usage", final.Get("usage"),
	)
	return value.NewObject("messages", messages, "summary", summary, "result", r.Output, "metrics", metrics, "success", true)
}

// summarize counts the CLI's events as the community node does, and also returns the last result among them.
func summarize(messages []any) (summary, final *value.Object) {
	var tools any = []any{}
	countByType := map[string]int{}
	toolUses := 0
	for _, message := range messages {
		event := message.(*value.Object)
		countByType[value.Text(event.Get("type"))]++
		if first, _ := value.ParsePath("message.content[0].type").Get(event); first == "tool_use" {
			toolUses++
		}
		if event.Get("type") == "result" {
			final = event
		}
		if event.Get("subtype") == "init" && event.Has("tools") {
			tools = event.Get("tools")
		}
	}
	summary = value.NewObject(
		"userMessageCount", value.Int(countByType["user"]),
		"assistantMessageCount", value.Int(countByType["assistant"]),
		"toolUseCount", value.Int(toolUses),
		"hasResult", true,
		"toolsAvailable", tools,
	)
	return summary, final
}
