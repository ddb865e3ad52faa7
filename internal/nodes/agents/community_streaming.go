package agents

import (
	"context"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// blocksField holds an item's blocks until they are sent to the second output. They are thus stored with
// the item, and survive a crash.
const blocksField = "blocks"

// CommunityStreaming describes the fork of the community node that also gives the steps of a turn as items.
func CommunityStreaming(runner *agent.Runner) *node.Type {
	e := &executor{adapter: agent.Claude(), runner: runner}
	t := Community(runner)
	t.Name = "n8n-nodes-claudecode-streaming.claudeCodeStreaming"
	t.Forks = nil
	t.Summary = "Runs Claude Code as the community's streaming node does, under any npm scope."
	t.Doc = "It is the node above, except that it always continues the last conversation in its project. " +
		"Once the turn has ended, the second output can give a block for each of its steps: " +
		"a `type` of `text`, `tool_use` or `status`, with `content`, `timestamp` and `metadata`."
	t.Outputs = []string{"main", "blocks"}
	t.Params = append(slices.DeleteFunc(t.Params, func(p node.Param) bool { return p.Name == "operation" }),
		node.Flag("simplify", "For `structured`: give only the result, the counts, the duration and the cost."),
		node.Param{Name: "streamingOptions", Kind: node.Object, Fields: []node.Param{
			node.Flag("enableStreaming", "Give the blocks."),
			{Name: "includeTimestamps", Kind: node.Boolean, Default: true, Doc: "Give each the time at which the turn ended."},
		}},
		node.Param{Name: "mcpConfiguration", Kind: node.Object, Ignored: true, Fields: []node.Param{node.Ignored("enableMCP")}},
	)
	t.Fields = append(t.Fields,
		node.Field{Name: "userMessageCount", Type: "number", Doc: "With `simplify`."},
		node.Field{Name: "assistantMessageCount", Type: "number", Doc: "With `simplify`."},
		node.Field{Name: "toolUseCount", Type: "number", Doc: "With `simplify`."},
		node.Field{Name: "type", Type: "string", Doc: "Of a block."},
		node.Field{Name: "content", Type: "string", Doc: "Of a block: the agent's text, or what has happened."},
		node.Field{Name: "timestamp", Type: "string", Doc: "Of a block."},
		node.Field{Name: "metadata", Type: "object", Doc: "Of a block. For `tool_use` it has `tool_name` and `tool_input`."},
	)
	t.Run = e.runStreaming
	return t
}

func (e *executor) runStreaming(ctx context.Context, call *node.Call) (node.Outputs, error) {
	format := communityFormat{continues: func(node.Args) bool { return true }, output: streamingOutput}
	outputs, err := e.runInFormat(ctx, call, format)
	if err != nil {
		return outputs, err
	}
	var results, blocks []value.Item
	for _, item := range slices.Concat(outputs...) {
		for _, block := range (node.Args{Object: item.JSON}).Objects(blocksField) {
			blocks = append(blocks, value.Derive(item.From[0], block.Object))
		}
		item.JSON = item.JSON.Clone()
		item.JSON.Delete(blocksField)
		results = append(results, item)
	}
	return node.Outputs{results, blocks}, nil
}

func streamingOutput(args node.Args, r *agent.Result, messages []any) *value.Object {
	output := communityOutput(args, r, messages)
	if args.Bool("simplify") && args.String("outputFormat") == "structured" {
		output = simplify(node.Args{Object: output})
	}
	options := args.Nested("streamingOptions")
	if !options.Bool("enableStreaming") {
		return output
	}
	timestamp := ""
	if options.Bool("includeTimestamps") {
		timestamp = time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	}
	var blocks []any
	for _, message := range messages {
		if block := blockFor(node.Args{Object: message.(*value.Object)}, r, timestamp); block != nil {
			blocks = append(blocks, block)
		}
	}
	output.Set(blocksField, blocks)
	return output
}

func simplify(structured node.Args) *value.Object {
	simple := value.NewObject("result", structured.Get("result"), "success", true)
	for _, name := range []string{"userMessageCount", "assistantMessageCount", "toolUseCount"} {
		simple.Set(name, structured.Nested("summary").Get(name))
	}
	for _, name := range []string{"duration_ms", "total_cost_usd"} {
		simple.Set(name, structured.Nested("metrics").Get(name))
	}
	return simple
}

// blockFor returns the block for one of the CLI's events, or nil if it has none.
func blockFor(event node.Args, r *agent.Result, timestamp string) *value.Object {
	block := func(typ, content string, metadata ...any) *value.Object {
		return value.NewObject("type", typ, "content", content, "timestamp", timestamp, "metadata", value.NewObject(metadata...))
	}
	if event.String("type") == "result" {
		duration := value.Int(r.Process.Duration.Milliseconds())
		return block("status", "Execution completed", "success", true, "duration_ms", duration, "total_cost_usd", costOrNull(r.Cost))
	}
	contents := event.Nested("message").Objects("content")
	if event.String("type") != "assistant" || contents == nil {
		return nil
	}
	switch first := contents[0]; first.String("type") {
	case "text":
		return block("text", first.String("text"))
	case "tool_use":
		return block("tool_use", "Using tool: "+first.String("name"), "tool_name", first.Get("name"), "tool_input", first.Get("input"))
	}
	return nil
}
