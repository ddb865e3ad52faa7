package scripted

import (
	"encoding/json"
	"slices"
)

// chat answers OpenAI's Chat Completions API.
func (m *Model) chat(body []byte) ([]object, error) {
	var request struct {
		Model    string
		Tools    []struct{ Function named }
		Messages []struct {
			Role      string
			ToolCalls []any `json:"tool_calls"`
		}
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	called := 0
	for _, message := range request.Messages {
		if len(message.ToolCalls) > 0 {
			called++
		} else if message.Role == "assistant" {
			called = 0
		}
	}
	shell := shellAmong(func(name string) bool {
		return slices.ContainsFunc(request.Tools, func(t struct{ Function named }) bool { return t.Function.Name == name })
	})

	delta, stop := object{"role": "assistant", "content": m.Answer}, "stop"
	if called < len(m.Commands) && shell != "" {
		function := object{"name": shell, "arguments": encode(shellInput(shell, m.Commands[called]))}
		delta, stop = object{"role": "assistant", "tool_calls": []object{{"index": 0, "id": newID("call_"), "type": "function", "function": function}}}, "tool_calls"
	}
	id := newID("chatcmpl-")
	chunk := func(choice object, usage any) object {
		return object{"id": id, "object": "chat.completion.chunk", "created": 1, "model": request.Model, "choices": []object{choice}, "usage": usage}
	}
	return []object{
		chunk(object{"index": 0, "delta": delta}, nil),
		chunk(object{"index": 0, "delta": object{}, "finish_reason": stop}, object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}),
	}, nil
}
