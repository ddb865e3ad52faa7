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

// Model speaks Anthropic's API, OpenAI's two and Google's. For each
// prompt it has the agent run Commands, one by one, and then gives Answer.
//
// It decides from the history in each request, so one model serves parallel and
// resumed conversations.
type Model struct {
	Commands []string
	// Calls are further tools for Claude Code to use after the commands. They are made only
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
	// Status, if set, is how every request fails, with Answer as the message. The reply says
	// that it is not worth repeating, as the vendors' replies can.
	Status int

	mu       sync.Mutex
	requests []Request
}

// Call is one use of a tool.
type Call struct {
	Tool  string
	Input map[string]any
}

// Request is one that the model received.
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

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	key := r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	m.mu.Lock()
	m.requests = append(m.requests, Request{r.URL.Path, key, string(body), r.Header})
	m.mu.Unlock()

	var reply func([]byte) ([]object, error)
	switch {
	case strings.HasSuffix(r.URL.Path, "/messages"):
		reply = m.messages
	case strings.HasSuffix(r.URL.Path, "/responses"):
		reply = m.responses
	case strings.HasSuffix(r.URL.Path, "/chat/completions"):
		reply = m.chat
	case strings.HasSuffix(r.URL.Path, "enerateContent"):
		reply = m.generate
	}
	switch {
	case r.Header.Get("Upgrade") != "":
		fail(w, http.StatusUpgradeRequired, "no WebSocket here")
	case reply == nil || r.Method != http.MethodPost || err != nil:
		fail(w, http.StatusNotFound, "no such route")
	case m.Accept != nil && !m.Accept(key):
		fail(w, http.StatusUnauthorized, "the key "+key+" is not valid")
	case m.Status != 0:
		w.Header().Set("X-Should-Retry", "false")
		fail(w, m.Status, m.Answer)
	default:
		events, err := reply(body)
		if err != nil {
			fail(w, http.StatusBadRequest, err.Error())
			return
		}
		send(w, r.URL.Path, events)
	}
}

func send(w http.ResponseWriter, path string, events []object) {
	if strings.HasSuffix(path, ":generateContent") {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, encode(events[0]))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, named := event["type"]; named {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
	if strings.HasSuffix(path, "/completions") {
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}

// shellAmong returns the tool with which a CLI runs commands, or "".
func shellAmong(offered func(name string) bool) string {
	for _, name := range []string{"Bash", "bash", "run_shell_command"} {
		if offered(name) {
			return name
		}
	}
	return ""
}

func shellInput(shell, command string) object {
	if shell == "bash" {
		return object{"command": command, "description": "Run a command"}
	}
	return object{"command": command}
}

func fail(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, encode(object{"type": "error", "error": object{"type": "api_error", "message": message}}))
}

func encode(v any) string {
	text, _ := json.Marshal(v) // only ever maps, strings and numbers
	return string(text)
}

func newID(prefix string) string { return prefix + rand.Text() }
