package scripted

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func post(handler http.Handler, path, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body))
	request.Header.Set("X-Api-Key", "the-key")
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return response
}

// conversation shows how one API writes a request, and the entries of its history.
type conversation struct {
	path, tools, historyField string
	prompt, call, answer      string
}

func (c conversation) send(handler http.Handler, history ...string) string {
	history = append([]string{c.prompt}, history...)
	body := `{"tools": ` + c.tools + `, "` + c.historyField + `": [` + strings.Join(history, ",") + `]}`
	return post(handler, c.path, body).Body.String()
}

var anthropic = conversation{
	path:         "/v1/messages",
	tools:        `[{"name": "Bash"}, {"name": "AskUserQuestion"}]`,
	historyField: "messages",
	prompt:       `{"role": "user", "content": "Go."}`,
	call:         `{"role": "assistant", "content": [{"type": "text"}, {"type": "tool_use", "name": "Bash"}]}`,
	answer:       `{"role": "assistant", "content": "Done."}`,
}

func TestEachAPIRunsTheCommandsForEveryPromptAndThenAnswers(t *testing.T) {
	model := &Model{Commands: []string{"first-command", "second-command"}, Answer: "the-answer"}
	for _, c := range []conversation{anthropic, {
		path:         "/v1/responses",
		tools:        `[{"name": "functions", "tools": [{"name": "exec_command"}]}]`,
		historyField: "input",
		prompt:       `{"role": "user"}`,
		call:         `{"type": "function_call"}, {"type": "function_call_output"}`,
		answer:       `{"role": "assistant"}`,
	}, {
		path:         "/v1/chat/completions",
		tools:        `[{"function": {"name": "bash"}}]`,
		historyField: "messages",
		prompt:       `{"role": "user"}`,
		call:         `{"role": "assistant", "tool_calls": [{}]}`,
		answer:       `{"role": "assistant"}`,
	}, {
		path:         "/v1beta/models/m:streamGenerateContent",
		tools:        `[{"functionDeclarations": [{"name": "run_shell_command"}]}]`,
		historyField: "contents",
		prompt:       `{"role": "user"}`,
		call:         `{"role": "model", "parts": [{"functionCall": {}}]}`,
		answer:       `{"role": "model", "parts": [{"text": "Done."}]}`,
	}} {
		withoutTools := c
		withoutTools.tools = "[]"
		for _, tt := range []struct{ got, want string }{
			{c.send(model), "first-command"},
			{c.send(model, c.call), "second-command"},
			{c.send(model, c.call, c.call), "the-answer"},
			{c.send(model, c.call, c.call, c.answer, c.prompt), "first-command"},
			{withoutTools.send(model), "the-answer"},
		} {
			if !strings.Contains(tt.got, tt.want) {
				t.Errorf("%s: want %s in:\n%s", c.path, tt.want, tt.got)
			}
		}
	}
}

func TestCallsAreMadeOnlyInTheFirstTurnOfTheirConversation(t *testing.T) {
	model := &Model{Commands: []string{"true"}, Calls: []Call{{Tool: "Task"}}, CallsFor: "Go.", Question: "May I?"}
	c := anthropic
	subagent := anthropic
	subagent.prompt = `{"role": "user", "content": "Search."}`
	for name, tt := range map[string]struct{ got, wantTool string }{
		"after the commands":  {c.send(model, c.call), "Task"},
		"after the calls":     {c.send(model, c.call, c.call), "AskUserQuestion"},
		"in a later turn":     {c.send(model, c.answer, c.prompt, c.call), "AskUserQuestion"},
		"with another prompt": {subagent.send(model, c.call), "AskUserQuestion"},
	} {
		if !strings.Contains(tt.got, `"name":"`+tt.wantTool+`"`) {
			t.Errorf("%s: want %s in:\n%s", name, tt.wantTool, tt.got)
		}
	}
}

func TestRefusedRequestsAreRecordedToo(t *testing.T) {
	for _, tt := range []struct {
		model      *Model
		path, body string
		want       int
	}{
		{&Model{Accept: Only("the-key")}, "/v1/messages", "{}", http.StatusOK},
		{&Model{Accept: Only("another-key")}, "/v1/messages", "{}", http.StatusUnauthorized},
		{&Model{Status: http.StatusTooManyRequests}, "/v1/messages", "{}", http.StatusTooManyRequests},
		{&Model{}, "/v1/models", "{}", http.StatusNotFound},
		{&Model{}, "/v1/messages", "{", http.StatusBadRequest},
	} {
		if got := post(tt.model, tt.path, tt.body).Code; got != tt.want {
			t.Errorf("%s %s: got %d, want %d", tt.path, tt.body, got, tt.want)
		}
		requests := tt.model.Requests()
		if len(requests) != 1 || requests[0].Key != "the-key" || requests[0].Body != tt.body {
			t.Errorf("%s %s: recorded %+v", tt.path, tt.body, requests)
		}
	}
}

func TestTheFirstMatchingCaseAnswers(t *testing.T) {
	cases := Cases{
		{When: "Again.", Model: &Model{Answer: "second-answer"}},
		{When: "Go.", Model: &Model{Answer: "first-answer"}},
	}
	for want, got := range map[string]string{
		"first-answer":  anthropic.send(cases),
		"second-answer": anthropic.send(cases, anthropic.answer, `{"role": "user", "content": "Again."}`),
		"no case":       post(cases, "/v1/messages", "{}").Body.String(),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("want %s in:\n%s", want, got)
		}
	}
}

func TestAStrictSchemaMustFollowOpenAIsRules(t *testing.T) {
	withProperty := func(schema string) string {
		return `{"type": "object", "additionalProperties": false, "required": ["a"], "properties": {"a": ` + schema + `}}`
	}
	for _, tt := range []struct{ schema, want string }{
		{withProperty(`{"type": "string"}`), "response.completed"},
		{`{"type": "string"}`, "the root must be an object"},
		{withProperty(`{"type": "object"}`), "additionalProperties must be false"},
		{withProperty(`{"type": "array", "items": {}}`), "must have a type"},
		{withProperty(`{"anyOf": [{"oneOf": []}]}`), "is not permitted"},
		{withProperty(`{"type": "string"}, "b": {"type": "string"}`), "required must list every property"},
	} {
		body := `{"text": {"format": {"strict": true, "schema": ` + tt.schema + `}}}`
		if got := post(&Model{}, "/v1/responses", body).Body.String(); !strings.Contains(got, tt.want) {
			t.Errorf("%s: want %q in:\n%s", tt.schema, tt.want, got)
		}
	}
}
