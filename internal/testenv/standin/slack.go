package standin

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// slackChannels are the names of the channels. A channel's id is C and its index.
var slackChannels = []string{"general", "random", "builds"}

// directChannel is the id of every direct conversation.
const directChannel = "D0"

// Slack models the chat methods of Slack's Web API, below /api. It has the channels #general, #random
// and #builds, with the ids C0 to C2, and lists one of them on each page.
type Slack struct {
	service
	messages map[messageID]object
	posted   int
}

type messageID struct{ channel, timestamp string }

// NewSlack returns a workspace with no messages.
func NewSlack() *Slack { return &Slack{messages: map[messageID]object{}} }

func (s *Slack) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.serve(w, r, func(body object) {
		// Like Slack, this reports errors with the status 200.
		result, err := s.handle(r, body)
		if err != nil {
			writeJSON(w, http.StatusOK, object{"ok": false, "error": err.Error()})
			return
		}
		result["ok"] = true
		writeJSON(w, http.StatusOK, result)
	})
}

// handle calls the method that a request names. The text of its error is one of Slack's error codes.
func (s *Slack) handle(r *http.Request, body object) (object, error) {
	if r.Header.Get("Authorization") != "Bearer "+Secret {
		return nil, errors.New("invalid_auth")
	}
	arguments := maps.Clone(body)
	for name, values := range r.URL.Query() {
		arguments[name] = values[0]
	}
	method := strings.TrimPrefix(r.URL.Path, "/api/")
	if method == "conversations.list" {
		return listChannels(textField(arguments, "cursor")), nil
	}
	channel, found := findChannel(method, textField(arguments, "channel"))
	if !found {
		return nil, errors.New("channel_not_found")
	}
	if method == "chat.postMessage" || method == "chat.postEphemeral" {
		return s.post(method, channel, arguments)
	}
	id := messageID{channel: channel, timestamp: textField(arguments, "ts") + textField(arguments, "message_ts")}
	return s.handleExisting(method, id, arguments)
}

func listChannels(cursor string) object {
	index, _ := strconv.Atoi(cursor)
	nextCursor := ""
	if index+1 < len(slackChannels) {
		nextCursor = strconv.Itoa(index + 1)
	}
	return object{
		"channels":          []object{{"id": fmt.Sprint("C", index), "name": slackChannels[index]}},
		"response_metadata": object{"next_cursor": nextCursor},
	}
}

// findChannel returns the id of a channel or a direct conversation. As in Slack, only
// chat.postMessage accepts a channel's name.
func findChannel(method, channel string) (id string, found bool) {
	if strings.HasPrefix(channel, "U") || strings.HasPrefix(channel, "@") {
		return directChannel, true
	}
	index := slices.Index(slackChannels, strings.TrimPrefix(channel, "#"))
	if index >= 0 && method == "chat.postMessage" {
		return fmt.Sprint("C", index), true
	}
	return channel, slices.Contains([]string{"C0", "C1", "C2", directChannel}, channel)
}

func (s *Slack) post(method, channel string, arguments object) (object, error) {
	if arguments["markdown_text"] != nil && (arguments["text"] != nil || arguments["blocks"] != nil) {
		return nil, errors.New("markdown_text_conflict")
	}
	if textField(arguments, "text")+textField(arguments, "markdown_text") == "" && arguments["blocks"] == nil && arguments["attachments"] == nil {
		return nil, errors.New("no_text")
	}
	if method == "chat.postEphemeral" {
		return object{"message_ts": "1700000000.000001"}, nil
	}
	parent := messageID{channel: channel, timestamp: textField(arguments, "thread_ts")}
	if s.messages[parent] == nil {
		// A reply to an unknown message goes to the channel instead.
		delete(arguments, "thread_ts")
	}
	s.posted++
	// The timestamp ends in zeros, which a client that takes it for a number will lose.
	id := messageID{channel: channel, timestamp: fmt.Sprintf("1700000000.%04d00", s.posted)}
	s.messages[id] = object{"type": "message", "ts": id.timestamp}
	return s.setContent(id, arguments), nil
}

// handleExisting calls one of the methods that work on a message that has been posted.
func (s *Slack) handleExisting(method string, id messageID, arguments object) (object, error) {
	if s.messages[id] == nil {
		return nil, errors.New("message_not_found")
	}
	switch method {
	case "chat.update":
		return s.setContent(id, arguments), nil
	case "chat.delete":
		delete(s.messages, id)
		return object{"channel": id.channel, "ts": id.timestamp}, nil
	case "chat.getPermalink":
		permalink := "https://chat.example/archives/" + id.channel + "/p" + strings.ReplaceAll(id.timestamp, ".", "")
		return object{"channel": id.channel, "permalink": permalink}, nil
	}
	return nil, errors.New("unknown_method")
}

// setContent copies the content in arguments to a message, and returns the method's result.
func (s *Slack) setContent(id messageID, arguments object) object {
	message := s.messages[id]
	for _, name := range []string{"text", "blocks", "attachments", "thread_ts"} {
		if v, ok := arguments[name]; ok {
			message[name] = v
		}
	}
	return object{"channel": id.channel, "ts": id.timestamp, "message": message}
}
