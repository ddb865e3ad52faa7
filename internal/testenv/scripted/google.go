package scripted

import (
	"encoding/json"
	"slices"
)

type googleRequest struct {
	Tools    []struct{ FunctionDeclarations []tool }
	Contents []struct {
		Role  string
		Parts []googlePart
	}
	GenerationConfig struct{ ResponseMimeType string }
}

type googlePart struct{ FunctionCall any }

func (r googleRequest) tools() []tool {
	var tools []tool
	for _, group := range r.Tools {
		tools = append(tools, group.FunctionDeclarations...)
	}
	return tools
}

// callsMade counts the model's tool calls since its last answer.
func (r googleRequest) callsMade() int {
	isCall := func(part googlePart) bool { return part.FunctionCall != nil }
	calls := 0
	for _, content := range r.Contents {
		switch {
		case slices.ContainsFunc(content.Parts, isCall):
			calls++
		case content.Role == "model":
			calls = 0
		}
	}
	return calls
}

// googleContent answers Google's API. Its one event is also a whole reply, for a request that does not stream.
func (m *Model) googleContent(body []byte) ([]object, error) {
	var request googleRequest
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	content := object{"role": "model", "parts": []object{m.nextGooglePart(request)}}
	usage := object{"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens}
	return []object{{
		"candidates":    []object{{"content": content, "finishReason": "STOP"}},
		"usageMetadata": usage,
	}}, nil
}

func (m *Model) nextGooglePart(request googleRequest) object {
	if call := m.nextShellCall(request.tools(), request.callsMade()); call != nil {
		return object{"functionCall": object{"name": call.Tool, "args": call.Input}}
	}
	if request.GenerationConfig.ResponseMimeType == "application/json" {
		// This is Gemini CLI asking how hard the task is, in order to choose a model for it.
		return object{"text": `{"complexity_reasoning": "It is small.", "complexity_score": 1}`}
	}
	return object{"text": m.Answer}
}
