package slack

import (
	"net/http"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/nodetest"
	"github.com/nightherd-dev/nightherd/internal/testenv/standin"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const postToBuilds = `"channelId": "#builds", "text": "Hi"`

type object = map[string]any

func newRunner(t *testing.T) (nodetest.Runner, *standin.Slack) {
	server := standin.NewSlack()
	fields := value.NewObject("accessToken", standin.Secret, "url", "http://slack.test/api")
	runner := nodetest.Runner{
		Type:        Node(nodetest.Serve(t, server)),
		Credentials: credential.Set{{Type: credential.Slack, Fields: fields}},
	}
	return runner, server
}

func TestWhatAPostSends(t *testing.T) {
	for _, tt := range []struct{ parameters, want string }{
		{postToBuilds, `chat.postMessage {"channel":"#builds","text":"Hi"}`},
		{
			`"channelId": "C0", "messageType": "block", "blocksUi": "[{\"type\": \"divider\"}]"`,
			`chat.postMessage {"blocks":[{"type":"divider"}],"channel":"C0"}`,
		},
		{
			`"channelId": "C0", "messageType": "attachment", "attachments": [{"title": "T", "fields": {"item": [{"value": "V"}]}}]`,
			`chat.postMessage {"attachments":[{"fields":[{"short":true,"title":"","value":"V"}],"title":"T"}],"channel":"C0"}`,
		},
		{
			postToBuilds + `, "otherOptions": {"sendAsUser": "Bot", "thread_ts": {"replyValues": {"thread_ts": 1700000000.5}}}`,
			`chat.postMessage {"channel":"#builds","text":"Hi","thread_ts":"1700000000.500000","username":"Bot"}`,
		},
		{
			postToBuilds + `, "otherOptions": {"ephemeral": {}, "thread_ts": {"replyValues": {"thread_ts": 0}}}`,
			`chat.postMessage {"channel":"#builds","text":"Hi"}`,
		},
		{
			postToBuilds + `, "otherOptions": {"ephemeral": {"ephemeralValues": {"user": "U1"}}}`,
			`chat.postEphemeral {"channel":"C2","text":"Hi","user":"U1"}`,
		},
		{
			`"select": "user", "user": "U1", "text": "Hi", "otherOptions": {"ephemeral": true}`,
			`chat.postEphemeral {"channel":"U1","text":"Hi","user":"U1"}`,
		},
	} {
		runner, server := newRunner(t)
		if result := runner.Run(t, tt.parameters); result.Error != "" {
			t.Fatalf("%s: %s", tt.parameters, result.Error)
		}
		calls := server.Calls()
		last := calls[len(calls)-1]
		if got := strings.TrimPrefix(last.Target, "/api/") + " " + testenv.JSON(last.Body); got != tt.want {
			t.Errorf("%s:\n got %s\nwant %s", tt.parameters, got, tt.want)
		}
	}
}

func TestAMessageIsFoundByItsChannelsNameAndAShortenedTimestamp(t *testing.T) {
	const message = `"channelId": "#builds", "timestamp": 1700000000.0001, `
	runner, _ := newRunner(t)
	for _, tt := range []struct{ parameters, want string }{
		{postToBuilds, `"message_timestamp":"1700000000.000100"`},
		{`"operation": "update", "channelId": "#builds", "ts": 1700000000.0001, "text": "Changed"`, `"text":"Changed"`},
		{message + `"operation": "getPermalink"`, "/archives/C2/p1700000000000100"},
		{message + `"operation": "delete"`, `"channel":"C2"`},
	} {
		result := runner.Run(t, tt.parameters)
		if !strings.Contains(result.JSON(), tt.want) {
			t.Errorf("%s: got %s %s, want %s", tt.parameters, result.JSON(), result.Error, tt.want)
		}
	}
}

func TestAnUnknownChannelFailsAfterTheLastPage(t *testing.T) {
	runner, server := newRunner(t)
	result := runner.Run(t, `"operation": "delete", "channelId": "#gone", "timestamp": "1.0"`)
	if !strings.Contains(result.Error, "no channel named #gone") || len(server.Calls()) != 3 {
		t.Errorf("got %q after %d requests, want it after the 3 pages", result.Error, len(server.Calls()))
	}
}

func TestAnErrorWithTheStatus200Fails(t *testing.T) {
	for want, body := range map[string]any{
		"give the app the scope chat:write":              object{"error": "missing_scope", "needed": "chat:write"},
		"invite the app":                                 object{"error": "not_in_channel"},
		"internal_error; Slack may have made the change": object{"error": "internal_error"},
		"not one of Slack's API; Slack may have made":    "a sign-in page",
	} {
		runner, server := newRunner(t)
		server.Fail(standin.Fault(http.StatusOK, body))
		if got := runner.Run(t, postToBuilds).Error; !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestARateLimitedPostIsSentAgain(t *testing.T) {
	runner, server := newRunner(t)
	server.Fail(standin.Fault(http.StatusOK, object{"error": "ratelimited"}, "Retry-After", "0"))
	if result := runner.Run(t, postToBuilds); result.Error != "" || len(server.Calls()) != 2 {
		t.Errorf("got %q after %d requests, want success after 2", result.Error, len(server.Calls()))
	}
}

func TestTheWaysToNameAChannel(t *testing.T) {
	for _, tt := range []struct{ mode, text, want string }{
		{"id", " C12 ", "C12"},
		{"name", "builds", "#builds"},
		{"name", "#builds", "#builds"},
		{"name", "C12", "C12"},
		{"username", "bot", "@bot"},
		{"url", "https://app.slack.com/client/T1/C12/?a=b/c", "C12"},
	} {
		locator := value.NewObject("mode", tt.mode, "value", tt.text)
		got, err := readChannel(node.Args{Object: value.NewObject("channelId", locator)})
		if got != tt.want || err != nil {
			t.Errorf("%s %q: got %q, %v; want %q", tt.mode, tt.text, got, err, tt.want)
		}
	}
}
