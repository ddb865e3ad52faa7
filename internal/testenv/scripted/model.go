// Package scripted is a model API that follows a script. The real agent CLIs
// accept it, which lets the tests, the demo and the benchmarks run them for free.
// It is not part of the nightherd binary.
package scripted

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// The usage that every reply reports.
const (
	InputTokens  = 100
	OutputTokens = 20
)

// Model serves Anthropic's Messages API, OpenAI's Responses and Chat Completions APIs, and Google's
// generateContent. For each prompt it has the agent run Commands, one by one, and then gives Answer.
//
// It decides from the history in each request, so one model serves parallel and
// resumed conversations.
type Model struct {
	Commands []string
	// Calls are further tools for Claude Code or Codex to use after the commands. They are made only
	// before a conversation's first answer, and only if its prompt holds CallsFor. So a subagent,
	// or a turn that a background command wakes, does not repeat them.
	Calls    []Call
	CallsFor string
	// Question, if set, is put to the user after the commands, by a CLI that can.
	Question string
	// Answer is the final text. If it is JSON, it is also given to a CLI that
	// asks for structured output.
	Answer string
	// Accept, if set, says which keys and tokens are valid.
	Accept func(key string) bool
	// Status, if set, is the HTTP status with which every request fails, with Answer as the message.
	// The reply tells the CLI not to retry, as the vendors' replies can.
	Status int

	mu       sync.Mutex
	requests []Request
}

// Call is one use of a tool.
type Call struct {
	Tool  string
	Input map[string]any
}

// Request is a request that the model has received.
type Request struct {
	Path, Key, Body string
	Header          http.Header
}

// Requests returns every request so far, refused ones included.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Only returns an Accept function for one key.
func Only(key string) func(string) bool { return func(given string) bool { return given == key } }

type object = map[string]any

// replyFunc turns the body of a request to one of the APIs into the events of the reply.
type replyFunc func(body []byte) ([]object, error)

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, readErr := io.ReadAll(r.Body)
	key := apiKey(r.Header)
	m.record(Request{Path: r.URL.Path, Key: key, Body: string(body), Header: r.Header})

	reply := m.route(r.URL.Path)
	switch {
	case r.Header.Get("Upgrade") != "":
		writeError(w, http.StatusUpgradeRequired, "no WebSocket here")
		return
	case reply == nil || r.Method != http.MethodPost || readErr != nil:
		writeError(w, http.StatusNotFound, "no such route")
		return
	case m.Accept != nil && !m.Accept(key):
		writeError(w, http.StatusUnauthorized, "the key "+key+" is not valid")
		return
	case m.Status != 0:
		w.Header().Set("X-Should-Retry", "false")
		writeError(w, m.Status, m.Answer)
		return
	}
	events, err := reply(body)
	if err != nil {
		writeError(w, http.StatusBadRequest, err.Error())
		return
	}
	writeEvents(w, r.URL.Path, events)
}

// apiKey joins what each vendor's header holds, so a request that carries two keys matches neither.
func apiKey(header http.Header) string {
	bearer := strings.TrimPrefix(header.Get("Authorization"), "Bearer ")
	return header.Get("X-Api-Key") + header.Get("X-Goog-Api-Key") + bearer
}

func (m *Model) record(r Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, r)
}

// route returns the API that a path belongs to, or nil.
func (m *Model) route(path string) replyFunc {
	switch {
	case strings.HasSuffix(path, "/messages"):
		return m.anthropicMessages
	case strings.HasSuffix(path, "/responses"):
		return m.openAIResponses
	case strings.HasSuffix(path, "/chat/completions"):
		return m.openAIChat
	case strings.HasSuffix(path, ":generateContent"), strings.HasSuffix(path, ":streamGenerateContent"):
		return m.googleContent
	}
	return nil
}

// writeEvents sends a reply as server-sent events, except on Google's one route that does not stream.
func writeEvents(w http.ResponseWriter, path string, events []object) {
	if strings.HasSuffix(path, ":generateContent") {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, encode(events[0]))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, hasName := event["type"]; hasName {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
	if strings.HasSuffix(path, "/completions") {
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}

func writeError(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, encode(object{"type": "error", "error": object{"type": "api_error", "message": message}}))
}

// tool is a tool that a CLI offers the model. In OpenAI's Responses API it may be a namespace of tools.
type tool struct {
	Name  string
	Tools []tool
}

func offers(tools []tool, name string) bool {
	return slices.ContainsFunc(tools, func(t tool) bool { return t.Name == name || offers(t.Tools, name) })
}

// nextShellCall returns the call that runs the next command, given how many calls the model has made
// since its last answer. It returns nil if all the commands have run, or if none of the tools is a shell.
func (m *Model) nextShellCall(tools []tool, callsMade int) *Call {
	if callsMade >= len(m.Commands) {
		return nil
	}
	command := m.Commands[callsMade]
	switch {
	case offers(tools, "Bash"):
		return &Call{Tool: "Bash", Input: object{"command": command}}
	case offers(tools, "bash"):
		return &Call{Tool: "bash", Input: object{"command": command, "description": "Run a command"}}
	case offers(tools, "run_shell_command"):
		return &Call{Tool: "run_shell_command", Input: object{"command": command}}
	}
	return nil
}

func encode(v any) string {
	text, _ := json.Marshal(v) // This cannot fail for maps, strings and numbers.
	return string(text)
}

func newID(prefix string) string { return prefix + rand.Text() }
