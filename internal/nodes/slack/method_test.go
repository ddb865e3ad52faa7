package slack

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/nodetest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// recorder is a server that lists its calls. Each of its lists has two pages, with one entry on each.
type recorder struct{ calls []string }

func (s *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	method := strings.TrimPrefix(r.URL.Path, "/api/")
	s.calls = append(s.calls, method+" "+r.URL.RawQuery+string(body))
	page, next := "1", "2"
	if r.FormValue("cursor") != "" {
		page, next = "2", ""
	}
	answer := object{
		"ok":       true,
		"channel":  object{"name": "builds"},
		"user":     object{"name": "name of " + r.FormValue("user")},
		"channels": []object{{"id": "C" + page, "name": "c" + page}},
		"messages": []object{{"ts": page}},
		"members":  []string{"U" + page},

		"response_metadata": object{"next_cursor": next},
	}
	if strings.HasPrefix(method, "reactions.") {
		answer = object{"ok": true}
	}
	_, _ = io.WriteString(w, testenv.JSON(answer))
}

func runnerFor(t *node.Type) nodetest.Runner {
	fields := value.NewObject("accessToken", "token", "url", "http://slack.test/api")
	return nodetest.Runner{Type: t, Credentials: credential.Set{{Type: credential.Slack, Fields: fields}}}
}

func TestReactionsAndChannels(t *testing.T) {
	const (
		reaction = `"resource": "reaction", "timestamp": 17.5, `
		channel  = `"resource": "channel", "channelId": "C7", `
		builds   = `[{"name":"builds"}]`
	)
	for _, c := range []struct{ parameters, lastCall, items string }{
		{
			reaction + `"channelId": "#c2", "name": ":eyes:"`,
			`reactions.add {"timestamp":"17.500000","name":"eyes","channel":"C2"}`, `[{"ok":true}]`,
		},
		{reaction + `"channelId": "C7", "operation": "get"`, `reactions.get channel=C7&timestamp=17.500000`, `[{"ok":true}]`},
		{`"resource": "channel", "channelId": "#new"`, `conversations.create {"name":"new","is_private":false}`, builds},
		{channel + `"operation": "setTopic", "topic": "T"`, `conversations.setTopic {"topic":"T","channel":"C7"}`, builds},
		{channel + `"operation": "invite", "userIds": ["U1", "U2"]`, `conversations.invite {"users":"U1,U2","channel":"C7"}`, builds},
		{channel + `"operation": "get"`, `conversations.info channel=C7&include_num_members=false`, builds},
		{
			`"resource": "channel", "operation": "open", "options": {"users": ["U1"]}`,
			`conversations.open {"return_im":false,"users":"U1"}`, builds,
		},
		{
			channel + `"operation": "history", "limit": 1, "filters": {"oldest": "1970-01-01T00:01:00.5Z"}`,
			`conversations.history channel=C7&limit=1&oldest=60.500000`, `[{"ts":"1"}]`,
		},
		{
			channel + `"operation": "replies", "ts": 5.1, "returnAll": true`,
			`conversations.replies channel=C7&cursor=2&limit=200&ts=5.100000`, `[{"ts":"1"},{"ts":"2"}]`,
		},
		{channel + `"operation": "member", "limit": 1`, `conversations.members channel=C7&limit=1`, `[{"member":"U1"}]`},
		{channel + `"operation": "member", "resolveData": true`, `users.info user=U2`, `[{"name":"name of U1"},{"name":"name of U2"}]`},
	} {
		server := &recorder{}
		result := runnerFor(Node(nodetest.Serve(t, server))).Run(t, c.parameters)
		if result.JSON() != c.items || server.calls[len(server.calls)-1] != c.lastCall {
			t.Errorf("%s\nmade %q\ngave %s %s", c.parameters, server.calls, result.JSON(), result.Error)
		}
	}
}

func TestNamesAreAddedToAnEvent(t *testing.T) {
	var dial outbound.Dialer = nodetest.Serve(t, &recorder{})
	event := value.NewObject("user", "U1", "item_user", "U2", "item", value.NewObject("channel", "C7"))
	result := runnerFor(&node.Type{
		Name:        "test.names",
		Credentials: []string{credential.Slack},
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return node.Outputs{{{JSON: event}}}, AddNames(ctx, call, dial, event)
		},
	}).Run(t, "")
	const want = `"user_resolved":"name of U1","item_user_resolved":"name of U2","channel_resolved":"builds"}]`
	if !strings.HasSuffix(result.JSON(), want) {
		t.Errorf("got %s %s", result.JSON(), result.Error)
	}
}
