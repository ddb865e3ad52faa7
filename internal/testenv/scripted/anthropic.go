package scripted

import (
	"bytes"
	"encoding/json"
	"slices"
)

type anthropicRequest struct {
	Model    string
	Tools    []tool
	Messages []anthropicMessage
}

type anthropicMessage struct {
	Role string
	// Content is either a string or a list of blocks.
	Content json.RawMessage
}

// toolUsed returns the name of the first tool that a message uses, or "".
func (message anthropicMessage) toolUsed() string {
	var blocks []struct{ Type, Name string }
	_ = json.Unmarshal(message.Content, &blocks) // This fails for a string, which uses no tool.
	for _, block := range blocks {
		if block.Type == "tool_use" {
			return block.Name
		}
	}
	return ""
}

// history returns the tools that the model has used since its last answer, and whether it has
// answered at all.
func (r anthropicRequest) history() (toolsUsed []string, hasAnswered bool) {
	for _, message := range r.Messages {
		name := message.toolUsed()
		switch {
		case name != "":
			toolsUsed = append(toolsUsed, name)
		case message.Role == "assistant":
			toolsUsed = nil
			hasAnswered = true
		}
	}
	return toolsUsed, hasAnswered
}

func (r anthropicRequest) promptContains(text string) bool {
	return len(r.Messages) > 0 && bytes.Contains(r.Messages[0].Content, []byte(text))
}

// anthropicMessages answers Anthropic's Messages API.
func (m *Model) anthropicMessages(body []byte) ([]object, error) {
	var request anthropicRequest
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	name, input := m.nextAnthropicTool(request)
	if name == "" {
		block := object{"type": "text", "text": ""}
		delta := object{"type": "text_delta", "text": m.Answer}
		return anthropicEvents(request.Model, block, delta, "end_turn"), nil
	}
	block := object{"type": "tool_use", "id": newID("toolu_"), "name": name, "input": object{}}
	delta := object{"type": "input_json_delta", "partial_json": input}
	return anthropicEvents(request.Model, block, delta, "tool_use"), nil
}

// nextAnthropicTool returns the tool to use next, and its input as JSON. The name is empty when it is
// time to give the answer.
func (m *Model) nextAnthropicTool(request anthropicRequest) (name, input string) {
	toolsUsed, hasAnswered := request.history()
	if call := m.nextShellCall(request.Tools, len(toolsUsed)); call != nil {
		return call.Tool, encode(call.Input)
	}
	makesCalls := !hasAnswered && request.promptContains(m.CallsFor)
	next := len(toolsUsed) - len(m.Commands)
	if makesCalls && next >= 0 && next < len(m.Calls) {
		return m.Calls[next].Tool, encode(m.Calls[next].Input)
	}
	isUnused := func(name string) bool { return offers(request.Tools, name) && !slices.Contains(toolsUsed, name) }
	if m.Question != "" && isUnused("AskUserQuestion") {
		return "AskUserQuestion", encode(yesOrNoQuestion(m.Question))
	}
	if json.Valid([]byte(m.Answer)) && isUnused("StructuredOutput") {
		return "StructuredOutput", m.Answer
	}
	return "", ""
}

func yesOrNoQuestion(text string) object {
	options := []object{
		{"label": "Yes", "description": "Do it"},
		{"label": "No", "description": "Leave it"},
	}
	question := object{"question": text, "header": "Choice", "options": options, "multiSelect": false}
	return object{"questions": []object{question}}
}

// anthropicEvents returns the stream of a message that has one block.
func anthropicEvents(model string, block, delta object, stopReason string) []object {
	message := object{
		"id":      newID("msg_"),
		"type":    "message",
		"role":    "assistant",
		"model":   model,
		"content": []any{},
		"usage":   object{"input_tokens": InputTokens, "output_tokens": 1},
	}
	return []object{
		{"type": "message_start", "message": message},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stopReason}, "usage": object{"output_tokens": OutputTokens}},
		{"type": "message_stop"},
	}
}
