package scripted

import (
	"bytes"
	"encoding/json"
	"slices"
)

type named struct{ Type, Name string }

func (m *Model) messages(body []byte) ([]object, error) {
	var request struct {
		Model    string
		Tools    []named
		Messages []struct {
			Role    string
			Content json.RawMessage
		}
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	var called []string // since the last answer
	makesCalls := len(request.Messages) > 0 && bytes.Contains(request.Messages[0].Content, []byte(m.CallsFor))
	for _, message := range request.Messages {
		var blocks []named
		_ = json.Unmarshal(message.Content, &blocks) // plain text has none
		if i := slices.IndexFunc(blocks, func(b named) bool { return b.Type == "tool_use" }); i >= 0 {
			called = append(called, blocks[i].Name)
			continue
		}
		if message.Role == "assistant" {
			called = nil
			makesCalls = false
		}
	}
	offered := func(name string) bool {
		return slices.ContainsFunc(request.Tools, func(t named) bool { return t.Name == name })
	}

	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": m.Answer}, "end_turn"
	call := func(tool, input string) {
		block = object{"type": "tool_use", "id": newID("toolu_"), "name": tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": input}, "tool_use"
	}
	nextCall := len(called) - len(m.Commands)
	switch shell := shellAmong(offered); {
	case len(called) < len(m.Commands) && shell != "":
		call(shell, encode(shellInput(shell, m.Commands[len(called)])))
	case makesCalls && nextCall >= 0 && nextCall < len(m.Calls):
		call(m.Calls[nextCall].Tool, encode(m.Calls[nextCall].Input))
	case m.Question != "" && offered("AskUserQuestion") && !slices.Contains(called, "AskUserQuestion"):
		options := []object{{"label": "Yes", "description": "Do it"}, {"label": "No", "description": "Leave it"}}
		call("AskUserQuestion", encode(object{"questions": []object{{"question": m.Question, "header": "Choice", "options": options, "multiSelect": false}}}))
	case offered("StructuredOutput") && !slices.Contains(called, "StructuredOutput") && json.Valid([]byte(m.Answer)):
		call("StructuredOutput", m.Answer)
	}
	return []object{
		{"type": "message_start", "message": object{
			"id": newID("msg_"), "type": "message", "role": "assistant", "model": request.Model, "content": []any{},
			"usage": object{"input_tokens": InputTokens, "output_tokens": 1},
		}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}},
		{"type": "message_stop"},
	}, nil
}
