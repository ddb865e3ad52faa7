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
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// client calls Slack's Web API with one credential.
type client struct {
	api  outbound.API
	root *url.URL
	// channelIDs holds the id of each channel that has been listed so far, by its name.
	channelIDs map[string]string
}

func newClient(call *node.Call, httpClient *outbound.Client) (*client, error) {
	stored, err := call.Scope.Credential(credential.Slack)
	if err != nil {
		return nil, err
	}
	return clientFor(stored, httpClient, call.Warn)
}

// clientFor returns a client for the fields of a credential.
func clientFor(stored *value.Object, httpClient *outbound.Client, warn func(format string, args ...any)) (*client, error) {
	fields := node.Args{Object: stored}
	server := cmp.Or(fields.String("url"), "https://slack.com/api")
	root, err := outbound.ParseURL(nil, server+"/")
	if err != nil {
		return nil, err
	}
	api := outbound.API{
		Vendor:      "Slack",
		Client:      httpClient,
		Header:      http.Header{"Authorization": {"Bearer " + fields.String("accessToken")}},
		RateLimited: rateLimited,
		Warn:        warn,
	}
	return &client{api: api, root: root, channelIDs: map[string]string{}}, nil
}

func rateLimited(reply *outbound.Reply) (wait time.Duration, limited bool) {
	code := reply.Field("error")
	limited = reply.Status == http.StatusTooManyRequests || code == "ratelimited" || code == "rate_limited"
	return reply.RetryAfter(), limited
}

// send makes a chat request, and returns Slack's result with "ts" renamed to "message_timestamp".
func (c *client) send(ctx context.Context, r chatRequest) (*value.Object, error) {
	channel, err := c.resolveChannel(ctx, r)
	if err != nil {
		return nil, err
	}
	arguments := r.arguments.Clone()
	arguments.Set("channel", channel)
	call := c.post
	if r.method == getPermalink {
		call = c.get
	}
	result, err := call(ctx, r.method, arguments)
	if err != nil {
		return nil, err
	}
	if ts, ok := result.Lookup("ts"); ok {
		result.Delete("ts")
		result.Set("message_timestamp", ts)
	}
	return result, nil
}

// resolveChannel returns a request's channel in a form that its method accepts. Only
// chat.postMessage accepts a channel's name, and the other methods need its id.
func (c *client) resolveChannel(ctx context.Context, r chatRequest) (string, error) {
	name, isName := strings.CutPrefix(r.channel, "#")
	if !isName || r.method == postMessage {
		return r.channel, nil
	}
	return c.findChannelID(ctx, name)
}

// findChannelID lists channels, page by page, until it has seen the one with the given name.
func (c *client) findChannelID(ctx context.Context, name string) (string, error) {
	if id := c.channelIDs[name]; id != "" {
		return id, nil
	}
	query := value.NewObject("types", "public_channel,private_channel", "exclude_archived", true, "limit", value.Int(200))
	for range outbound.MaxPages {
		result, err := c.get(ctx, "conversations.list", query)
		if err != nil {
			return "", fmt.Errorf("look up #%s, which its id would spare: %w", name, err)
		}
		page := node.Args{Object: result}
		for _, channel := range page.Objects("channels") {
			c.channelIDs[channel.String("name")] = channel.String("id")
		}
		if id := c.channelIDs[name]; id != "" {
			return id, nil
		}
		cursor := page.Nested("response_metadata").String("next_cursor")
		if cursor == "" {
			break
		}
		query.Set("cursor", cursor)
	}
	return "", fmt.Errorf("parameters.channelId: the app sees no channel named #%s", name)
}

// get calls a method that changes nothing, with its arguments in the query.
func (c *client) get(ctx context.Context, method string, arguments *value.Object) (*value.Object, error) {
	query := url.Values{}
	for name, v := range arguments.All() {
		query.Set(name, value.Text(v))
	}
	address := c.root.JoinPath(method)
	address.RawQuery = query.Encode()
	reply, err := c.api.Send(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	return c.readResult(reply, http.MethodGet, method)
}

// post calls a method that changes something, with its arguments in the body.
func (c *client) post(ctx context.Context, method string, arguments *value.Object) (*value.Object, error) {
	reply, err := c.api.Send(ctx, http.MethodPost, c.root.JoinPath(method), arguments)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	return c.readResult(reply, http.MethodPost, method)
}

// readResult returns the reply's object if that has "ok": true. The status says little, because
// Slack reports most errors with the status 200.
func (c *client) readResult(reply *outbound.Reply, httpMethod, method string) (*value.Object, error) {
	result, _ := reply.JSON.(*value.Object)
	if result.Get("ok") == true {
		if warning := value.Text(result.Get("warning")); warning != "" {
			c.api.Warn("%s: Slack warns: %s", method, warning)
		}
		return result, nil
	}
	code := value.Text(result.Get("error"))
	switch code {
	case "":
		err := fmt.Errorf("%s: the answer, with the status %d, is not one of Slack's API", method, reply.Status)
		return nil, c.api.Unsettled(httpMethod, err)
	case "internal_error", "fatal_error", "service_unavailable":
		return nil, c.api.Unsettled(httpMethod, fmt.Errorf("%s: Slack answered %s", method, code))
	}
	return nil, fmt.Errorf("%s: Slack answered %s%s", method, code, advice(code, reply))
}

// advice returns what to add to the message for one of Slack's error codes.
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
