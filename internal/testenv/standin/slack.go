package standin

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Slack models the chat methods of Slack's Web API, below /api. It has the channels
// #general, #random and #builds, with the ids C0 to C2, and lists one to a page.
type Slack struct {
	service
	messages map[string]object // by channel and timestamp
	posted   int
}

// NewSlack returns a workspace with no messages.
func NewSlack() *Slack { return &Slack{messages: map[string]object{}} }

func (s *Slack) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.serve(w, r, func(body object) {
		arguments := maps.Clone(body)
		for name, values := range r.URL.Query() {
			arguments[name] = values[0]
		}
		answer, problem := object{}, "invalid_auth"
		if r.Header.Get("Authorization") == "Bearer "+Secret {
			answer, problem = s.call(strings.TrimPrefix(r.URL.Path, "/api/"), arguments)
		}
		if problem != "" {
			answer = object{"error": problem}
		}
		answer["ok"] = problem == ""
		reply(w, http.StatusOK, answer)
	})
}

func (s *Slack) call(method string, arguments object) (answer object, problem string) {
	text := func(name string) string {
		v, _ := arguments[name].(string)
		return v
	}
	channels, channel := []string{"general", "random", "builds"}, text("channel")
	if method == "conversations.list" {
		at, _ := strconv.Atoi(text("cursor"))
		next := strconv.Itoa(at + 1)
		if at+1 == len(channels) {
			next = ""
		}
		return object{"channels": []object{{"id": fmt.Sprint("C", at), "name": channels[at]}}, "response_metadata": object{"next_cursor": next}}, ""
	}
	if i := slices.Index(channels, strings.TrimPrefix(channel, "#")); i >= 0 && method == "chat.postMessage" {
		channel = fmt.Sprint("C", i)
	} else if strings.HasPrefix(channel, "U") || strings.HasPrefix(channel, "@") {
		channel = "D0"
	}
	ts := text("ts") + text("message_ts")
	switch {
	case !slices.Contains([]string{"C0", "C1", "C2", "D0"}, channel):
		return nil, "channel_not_found"
	case strings.HasPrefix(method, "chat.post") && text("text") == "" && arguments["blocks"] == nil && arguments["attachments"] == nil:
		return nil, "no_text"
	case method == "chat.postEphemeral":
		return object{"message_ts": "1700000000.000001"}, ""
	case method == "chat.postMessage":
		s.posted++
		ts = fmt.Sprintf("1700000000.%04d00", s.posted)
		if s.messages[channel+text("thread_ts")] == nil { // it goes to the channel instead
			delete(arguments, "thread_ts")
		}
		s.messages[channel+ts] = object{"type": "message", "ts": ts}
	case s.messages[channel+ts] == nil:
		return nil, "message_not_found"
	case method == "chat.delete":
		delete(s.messages, channel+ts)
		return object{"channel": channel, "ts": ts}, ""
	case method == "chat.getPermalink":
		return object{"channel": channel, "permalink": "https://chat.example/archives/" + channel + "/p" + strings.ReplaceAll(ts, ".", "")}, ""
	case method != "chat.update":
		return nil, "unknown_method"
	}
	message := s.messages[channel+ts]
	for _, name := range []string{"text", "blocks", "attachments", "thread_ts"} {
		if v, ok := arguments[name]; ok {
			message[name] = v
		}
	}
	return object{"channel": channel, "ts": ts, "message": message}, ""
}
