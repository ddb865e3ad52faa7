package scripted

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// tool is a tool, or a namespace of them.
type tool struct {
	Name  string
	Tools []tool
}

func offers(tools []tool, name string) bool {
	return slices.ContainsFunc(tools, func(t tool) bool { return t.Name == name || offers(t.Tools, name) })
}

func (m *Model) responses(body []byte) ([]object, error) {
	var request struct {
		Model string
		Tools []tool
		Text  struct{ Format responseFormat }
		Input []struct {
			Type, Role string
			Tools      []tool
		}
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	if err := request.Text.Format.check(); err != nil {
		return nil, err
	}
	tools, called := request.Tools, 0
	for _, item := range request.Input {
		if tools = append(tools, item.Tools...); item.Role == "assistant" {
			called = 0
		} else if strings.HasSuffix(item.Type, "_call_output") {
			called++
		}
	}

	item := object{"type": "message", "id": newID("msg_"), "role": "assistant", "content": []object{{"type": "output_text", "text": m.Answer, "annotations": []any{}}}}
	if called < len(m.Commands) {
		arguments := encode(object{"cmd": m.Commands[called]})
		function := func(name, arguments string) object {
			return object{"type": "function_call", "id": newID("fc_"), "call_id": newID("call_"), "status": "completed", "name": name, "arguments": arguments}
		}
		// Codex's own models call tools from a script, which a helper program
		// runs. Going that way whenever it is offered tests the helper too.
		switch shell := shellAmong(func(name string) bool { return offers(tools, name) }); {
		case offers(tools, "exec"):
			item = object{"type": "custom_tool_call", "call_id": newID("call_"), "name": "exec", "input": "text(await tools.exec_command(" + arguments + "))"}
		case shell != "":
			item = function(shell, encode(shellInput(shell, m.Commands[called])))
		case offers(tools, "exec_command"):
			item = function("exec_command", arguments)
		}
	}
	id, opening := newID("resp_"), maps.Clone(item)
	events := []object{
		{"type": "response.created", "response": object{"id": id, "created_at": 1, "model": request.Model, "output": []any{}}},
		{"type": "response.output_item.added", "output_index": 0, "item": opening},
	}
	more := func(typ, key string, v any) {
		events = append(events, object{"type": typ, "item_id": item["id"], "output_index": 0, "content_index": 0, key: v})
	}
	switch item["type"] {
	case "message":
		opening["content"] = []any{}
		more("response.content_part.added", "part", object{"type": "output_text", "text": "", "annotations": []any{}})
		more("response.output_text.delta", "delta", m.Answer)
	case "function_call":
		opening["arguments"] = ""
		more("response.function_call_arguments.delta", "delta", item["arguments"])
	}
	return append(events, []object{
		{"type": "response.output_item.done", "output_index": 0, "item": item},
		{"type": "response.completed", "response": object{"id": id, "status": "completed", "output": []object{item}, "usage": object{
			"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens,
		}}},
	}...), nil
}
