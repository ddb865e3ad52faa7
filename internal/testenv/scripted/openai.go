package scripted

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

type responsesRequest struct {
	Model string
	Tools []tool
	Text  struct{ Format responseFormat }
	Input []struct {
		Type, Role string
		Tools      []tool
	}
}

// tools returns the request's tools, and those that items of its input add.
func (r responsesRequest) tools() []tool {
	tools := slices.Clone(r.Tools)
	for _, item := range r.Input {
		tools = append(tools, item.Tools...)
	}
	return tools
}

// callsMade counts the model's tool calls since its last answer.
func (r responsesRequest) callsMade() int {
	calls := 0
	for _, item := range r.Input {
		switch {
		case item.Role == "assistant":
			calls = 0
		case strings.HasSuffix(item.Type, "_call_output"):
			calls++
		}
	}
	return calls
}

// openAIResponses answers OpenAI's Responses API.
func (m *Model) openAIResponses(body []byte) ([]object, error) {
	var request responsesRequest
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	if err := request.Text.Format.check(); err != nil {
		return nil, err
	}
	item := m.nextResponsesCall(request.tools(), request.callsMade())
	if item == nil && bytes.Contains(body, []byte(m.CallsFor)) {
		item = m.nextScriptCall(request.tools(), request.callsMade()-len(m.Commands))
	}
	if item == nil {
		item = object{"type": "message", "id": newID("msg_"), "role": "assistant", "content": []object{outputText(m.Answer)}}
	}
	id := newID("resp_")
	usage := object{"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
	created := object{"id": id, "created_at": 1, "model": request.Model, "output": []any{}}
	completed := object{"id": id, "status": "completed", "output": []object{item}, "usage": usage}

	events := []object{{"type": "response.created", "response": created}}
	events = append(events, m.itemEvents(item)...)
	return append(events, object{"type": "response.completed", "response": completed}), nil
}

// nextResponsesCall returns the output item that runs the next command, or nil if there is none to run.
func (m *Model) nextResponsesCall(tools []tool, callsMade int) object {
	if callsMade >= len(m.Commands) {
		return nil
	}
	execArguments := encode(object{"cmd": m.Commands[callsMade]})
	if offers(tools, "exec") {
		// Codex's own models call tools from a script, which a helper program runs. Going that way
		// whenever it is offered tests the helper too.
		return scriptCall("exec_command", execArguments)
	}
	if call := m.nextShellCall(tools, callsMade); call != nil {
		return functionCall(call.Tool, encode(call.Input))
	}
	if offers(tools, "exec_command") {
		return functionCall("exec_command", execArguments)
	}
	return nil
}

// nextScriptCall returns the output item that makes one of [Model.Calls] in Codex, or nil if there is none to make.
func (m *Model) nextScriptCall(tools []tool, next int) object {
	if next < 0 || next >= len(m.Calls) || !offers(tools, "exec") {
		return nil
	}
	return scriptCall(m.Calls[next].Tool, encode(m.Calls[next].Input))
}

func scriptCall(name, arguments string) object {
	// Without the first line, Codex stops waiting for a script after ten seconds.
	script := `// @exec: {"yield_time_ms": 120000}` + "\ntext(await tools." + name + "(" + arguments + "))"
	return object{"type": "custom_tool_call", "call_id": newID("call_"), "name": "exec", "input": script}
}

func functionCall(name, arguments string) object {
	return object{
		"type":      "function_call",
		"id":        newID("fc_"),
		"call_id":   newID("call_"),
		"status":    "completed",
		"name":      name,
		"arguments": arguments,
	}
}

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []any{}}
}

// itemEvents streams one output item: first without its content, then the content, and then whole.
func (m *Model) itemEvents(item object) []object {
	contentEvent := func(typ, key string, v any) object {
		return object{"type": typ, "item_id": item["id"], "output_index": 0, "content_index": 0, key: v}
	}
	emptyItem := maps.Clone(item)
	var content []object
	switch item["type"] {
	case "message":
		emptyItem["content"] = []any{}
		content = []object{
			contentEvent("response.content_part.added", "part", outputText("")),
			contentEvent("response.output_text.delta", "delta", m.Answer),
		}
	case "function_call":
		emptyItem["arguments"] = ""
		content = []object{contentEvent("response.function_call_arguments.delta", "delta", item["arguments"])}
	}
	added := object{"type": "response.output_item.added", "output_index": 0, "item": emptyItem}
	done := object{"type": "response.output_item.done", "output_index": 0, "item": item}
	return slices.Concat([]object{added}, content, []object{done})
}
