package scripted

import (
	"encoding/json"
	"slices"
)

// generate answers Google's API, with one event that is also a whole reply.
func (m *Model) generate(body []byte) ([]object, error) {
	type part struct{ FunctionCall any }
	var request struct {
		Tools    []struct{ FunctionDeclarations []named }
		Contents []struct {
			Role  string
			Parts []part
		}
		GenerationConfig struct{ ResponseMimeType string }
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	called := 0
	for _, content := range request.Contents {
		if slices.ContainsFunc(content.Parts, func(p part) bool { return p.FunctionCall != nil }) {
			called++
		} else if content.Role == "model" {
			called = 0
		}
	}
	var tools []named
	for _, group := range request.Tools {
		tools = append(tools, group.FunctionDeclarations...)
	}

	reply := object{"text": m.Answer}
	if shell := shellAmong(func(name string) bool { return slices.Contains(tools, named{Name: name}) }); called < len(m.Commands) && shell != "" {
		reply = object{"functionCall": object{"name": shell, "args": shellInput(shell, m.Commands[called])}}
	} else if request.GenerationConfig.ResponseMimeType == "application/json" { // Gemini CLI asks which model a task needs
		reply = object{"text": `{"complexity_reasoning": "It is small.", "complexity_score": 1}`}
	}
	return []object{{
		"candidates":    []object{{"content": object{"role": "model", "parts": []object{reply}}, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens},
	}}, nil
}
