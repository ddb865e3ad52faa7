package slack

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// workspace is Slack's Web API, as one credential sees it.
type workspace struct {
	api      outbound.API
	root     *url.URL
	channels map[string]string // ids by name, as far as they have been looked up
}

func newWorkspace(call *node.Call, client *outbound.Client) (*workspace, error) {
	stored, err := call.Scope.Credential(credential.Slack)
	if err != nil {
		return nil, err
	}
	fields := node.Args{Object: stored}
	root, err := outbound.ParseURL(nil, cmp.Or(fields.String("url"), "https://slack.com/api")+"/")
	return &workspace{root: root, channels: map[string]string{}, api: outbound.API{
		Name: "Slack", Client: client, Warn: call.Warn,
		Header: http.Header{"Authorization": {"Bearer " + fields.String("accessToken")}},
		Limited: func(r *outbound.Reply) (time.Duration, bool) {
			code := r.Field("error")
			return r.RetryAfter(), r.Status == http.StatusTooManyRequests || code == "ratelimited" || code == "rate_limited"
		},
	}}, err
}

func (w *workspace) send(ctx context.Context, m message) (_ *value.Object, err error) {
	// Only chat.postMessage takes a name.
	if name, named := strings.CutPrefix(m.channel, "#"); named && m.method != "chat.postMessage" {
		if m.channel, err = w.findChannel(ctx, name); err != nil {
			return nil, err
		}
	}
	body, verb := m.body.Clone(), http.MethodPost
	if body.Set("channel", m.channel); m.method == "chat.getPermalink" {
		verb = http.MethodGet
	}
	reply, err := w.call(ctx, verb, m.method, body)
	if err != nil {
		return nil, err
	}
	answer := reply.JSON.(*value.Object)
	if ts, ok := answer.Lookup("ts"); ok {
		answer.Delete("ts")
		answer.Set("message_timestamp", ts)
	}
	return answer, nil
}

func (w *workspace) findChannel(ctx context.Context, name string) (string, error) {
	query := value.NewObject("types", "public_channel,private_channel", "exclude_archived", true, "limit", value.Int(200))
	for page := 0; w.channels[name] == ""; page++ {
		if page == outbound.MaxPages || query.Get("cursor") == "" {
			return "", fmt.Errorf("parameters.channelId: the app sees no channel named #%s", name)
		}
		reply, err := w.call(ctx, http.MethodGet, "conversations.list", query)
		if err != nil {
			return "", fmt.Errorf("look up #%s, which its id would spare: %w", name, err)
		}
		for _, channel := range (node.Args{Object: reply.JSON.(*value.Object)}).Objects("channels") {
			w.channels[channel.String("name")] = channel.String("id")
		}
		query.Set("cursor", value.Text(reply.Field("response_metadata", "next_cursor")))
	}
	return w.channels[name], nil
}

// call returns a reply that is an object with "ok": true. Slack reports most errors
// with the status 200.
func (w *workspace) call(ctx context.Context, verb, method string, arguments *value.Object) (*outbound.Reply, error) {
	u := w.root.JoinPath(method)
	if verb == http.MethodGet {
		query := url.Values{}
		for name, v := range arguments.All() {
			query.Set(name, value.Text(v))
		}
		u.RawQuery, arguments = query.Encode(), nil
	}
	reply, err := w.api.Send(ctx, verb, u, arguments)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	switch code := value.Text(reply.Field("error")); {
	case reply.Field("ok") == true:
		if warning := value.Text(reply.Field("warning")); warning != "" {
			w.api.Warn("%s: Slack warns: %s", method, warning)
		}
		return reply, nil
	case code == "":
		return nil, w.api.InDoubt(verb, fmt.Errorf("%s: the answer, with the status %d, is not one of Slack's API", method, reply.Status))
	case code == "internal_error" || code == "fatal_error" || code == "service_unavailable":
		return nil, w.api.InDoubt(verb, fmt.Errorf("%s: Slack answered %s", method, code))
	default:
		return nil, fmt.Errorf("%s: Slack answered %s%s", method, code, advice(code, reply))
	}
}

func advice(code string, reply *outbound.Reply) string {
	switch code {
	case "missing_scope":
		return "; give the app the scope " + value.Text(reply.Field("needed"))
	case "not_in_channel", "channel_not_found":
		return "; check the channel, and invite the app to it"
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive":
		return "; store a valid token with `nightherd credentials set`"
	}
	if details := value.Text(reply.Field("response_metadata", "messages")); details != "" {
		return ": " + details
	}
	return ""
}
