package scripted

import (
	"encoding/json"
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
		Tools []tool
		Input []struct {
			Type, Role string
			Tools      []tool
		}
	}
	if err := json.Unmarshal(body, &request); err != nil {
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

	item := object{"type": "message", "id": newID("msg_"), "role": "assistant", "content": []object{{"type": "output_text", "text": m.Answer}}}
	if called < len(m.Commands) {
		arguments := encode(object{"cmd": m.Commands[called]})
		// Codex's own models call tools from a script, which a helper program
		// runs. Going that way whenever it is offered tests the helper too.
		if offers(tools, "exec") {
			item = object{"type": "custom_tool_call", "call_id": newID("call_"), "name": "exec", "input": "text(await tools.exec_command(" + arguments + "))"}
		} else {
			item = object{"type": "function_call", "call_id": newID("call_"), "name": "exec_command", "arguments": arguments}
		}
	}
	id := newID("resp_")
	return []object{
		{"type": "response.created", "response": object{"id": id}},
		{"type": "response.output_item.done", "output_index": 0, "item": item},
		{"type": "response.completed", "response": object{"id": id, "status": "completed", "output": []object{item}, "usage": object{
			"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens,
		}}},
	}, nil
}
