package scripted

import "encoding/json"

type chatRequest struct {
	Model    string
	Tools    []struct{ Function tool }
	Messages []struct {
		Role      string
		ToolCalls []any `json:"tool_calls"`
	}
}

func (r chatRequest) tools() []tool {
	var tools []tool
	for _, t := range r.Tools {
		tools = append(tools, t.Function)
	}
	return tools
}

// callsMade counts the model's tool calls since its last answer.
func (r chatRequest) callsMade() int {
	calls := 0
	for _, message := range r.Messages {
		switch {
		case len(message.ToolCalls) > 0:
			calls++
		case message.Role == "assistant":
			calls = 0
		}
	}
	return calls
}

// openAIChat answers OpenAI's Chat Completions API.
func (m *Model) openAIChat(body []byte) ([]object, error) {
	var request chatRequest
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	call := m.nextShellCall(request.tools(), request.callsMade())
	if call == nil {
		return chatEvents(request.Model, object{"role": "assistant", "content": m.Answer}, "stop"), nil
	}
	function := object{"name": call.Tool, "arguments": encode(call.Input)}
	toolCall := object{"index": 0, "id": newID("call_"), "type": "function", "function": function}
	return chatEvents(request.Model, object{"role": "assistant", "tool_calls": []object{toolCall}}, "tool_calls"), nil
}

// chatEvents returns a stream of two chunks: the whole message, and then its end with the usage.
func chatEvents(model string, message object, finishReason string) []object {
	id := newID("chatcmpl-")
	chunk := func(choice object, usage any) object {
		return object{
			"id":      id,
			"object":  "chat.completion.chunk",
			"created": 1,
			"model":   model,
			"choices": []object{choice},
			"usage":   usage,
		}
	}
	usage := object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
	return []object{
		chunk(object{"index": 0, "delta": message}, nil),
		chunk(object{"index": 0, "delta": object{}, "finish_reason": finishReason}, usage),
	}
}
