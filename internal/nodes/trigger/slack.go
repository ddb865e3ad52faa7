package trigger

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/nodes/slack"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// maxSlackClockSkew is how far the time in a signature may be from ours, as Slack advises.
const maxSlackClockSkew = 5 * time.Minute

// Slack describes the node at which an event from Slack starts a workflow.
func Slack(dial outbound.Dialer) *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-base.slackTrigger",
		Summary: "Starts the workflow with an event from Slack. `nightherd run` takes `--input` as the event.",
		Doc: "You [give Slack the address](server.md#github-and-slack) yourself. " +
			"A delivery must be signed with the credential's `signatureSecret`. " +
			"The app's own messages start nothing, so that a workflow cannot answer itself without end. " +
			"Nor does an edit start a second run, except for `any_event`. " +
			"The item is Slack's event, and the fields below are the usual ones of a message.",
		Versions:           []float64{1},
		Role:               node.Trigger,
		Occasion:           node.OnRequest,
		Credentials:        []string{credential.Slack},
		ServingCredentials: true,
		Params:             slackParams(),
		Fields: []node.Field{
			{Name: "type", Type: "string", Doc: "The kind of event."},
			{Name: "user", Type: "string", Doc: "The id of the user who caused it."},
			{Name: "channel", Type: "string", Doc: "The id of the channel."},
			{Name: "text", Type: "string", Doc: "The message, in Slack's markup."},
			{Name: "plain_text", Type: "string", Doc: "The message as it was typed, without the mention that addresses the app."},
			{Name: "ts", Type: "string", Doc: "The message's timestamp, which is also its id."},
			{Name: "thread_ts", Type: "string", Doc: "In a thread: the `ts` of its first message."},
		},
		Flow:        node.Makes,
		Permissions: node.Gives("Slack's event for"),
		Listen:      listenToSlack,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return runSlack(ctx, call, dial)
		},
	}
}

func slackParams() []node.Param {
	eventKind := node.Param{Kind: node.String, Choices: []string{
		"any_event", "app_mention", "message", "reaction_added", "file_share", "file_public",
		"channel_created", "team_join", "app_home_opened",
	}}
	return []node.Param{
		{Name: "trigger", Kind: node.List, Of: &eventKind, Required: true, Literal: true, Doc: "The kinds of event."},
		outbound.Locator("channelId", "The id of the one channel to watch; any, if it is left out.", false, "id", "url", "list"),
		literal(flagParam("watchWorkspace", "Watch every channel, whatever `channelId` says.")),
		pathParam("By default it is the node's `webhookId` and `/webhook`, or else the workflow's id and `/slack`."),
		unsupportedSlackFlag("downloadFiles"),
		{Name: "options", Kind: node.Object, Literal: true, Fields: []node.Param{
			{Name: "userIds", Kind: node.List, Of: &node.Param{Kind: node.String}, Doc: "The users whose events start nothing."},
			textParam("reactionEmojis", "The only reactions that count, separated by commas."),
			flagParam("resolveIds", "Add the names of the user and the channel, as `user_resolved` and `channel_resolved`."),
		}},
		node.Ignored("authentication"),
		node.Ignored("notice"),
	}
}

func unsupportedSlackFlag(name string) node.Param {
	param := literal(flagParam(name, "Only `false` is supported."))
	param.Check = func(v any) error {
		if v == true {
			return errors.New("it is not supported; ask Slack's API in an httpRequest node")
		}
		return nil
	}
	return param
}

func runSlack(ctx context.Context, call *node.Call, dial outbound.Dialer) (node.Outputs, error) {
	event := node.Args{Object: call.Input[0].JSON}
	// In a run by hand the input is below "body". It is either the event or the envelope that Slack sends it in.
	if !event.Has("type") {
		body := event.Nested("body")
		event.Object = cmp.Or(body.Nested("event").Object, body.Object)
	}
	item := event.Clone()
	if event.Has("text") {
		item.Set("plain_text", plainSlackText(event))
	}
	if call.Binding.Constants().Nested("options").Bool("resolveIds") {
		// Slack has been told that the event has arrived, and will not send it again. So it goes on without names.
		if err := slack.AddNames(ctx, call, dial, item); err != nil {
			call.Warn("parameters.options.resolveIds: the names are left out: %v", err)
		}
	}
	return node.Outputs{{value.Derive(0, item)}}, nil
}

// slackFilter holds the parameters that say which events start a workflow.
type slackFilter struct{ args node.Args }

func listenToSlack(workflowID string, n *workflow.Node, args node.Args) (*node.Endpoint, error) {
	if err := requireConstant("parameters", args, "channelId"); err != nil {
		return nil, err
	}
	path := servicePath(workflowID, n, args, "slack")
	return signedEndpoint(path, credential.Slack, "signatureSecret", slackFilter{args}.receive), nil
}

func (f slackFilter) receive(r *node.Request, key string, body []byte) node.Delivery {
	timestamp := r.Header.Get("X-Slack-Request-Timestamp")
	signature := r.Header.Get("X-Slack-Signature")
	if !equalSecrets(signature, "v0="+sign(key, []byte("v0:"+timestamp+":"), body)) {
		return refuse(http.StatusUnauthorized, "the signature in X-Slack-Signature is missing or wrong")
	}
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	if err != nil || r.Time.Sub(time.Unix(seconds, 0)).Abs() > maxSlackClockSkew {
		return refuse(http.StatusUnauthorized, "the request was signed more than five minutes from the server's time")
	}

	envelope, err := parseEvent(body)
	if err != nil {
		return refuseBody(err)
	}
	if envelope.String("type") == "url_verification" {
		answer := value.NewObject("challenge", envelope.String("challenge"))
		return node.Delivery{Response: node.JSONResponse(http.StatusOK, answer)}
	}
	if !f.matches(envelope) {
		return ignoreEvent()
	}
	return node.Delivery{
		Input:    envelope.Nested("event").Object,
		Key:      cmp.Or(slackMentionKey(envelope.Nested("event")), envelope.String("event_id"), signature),
		Response: startedResponse(),
	}
}

func (f slackFilter) matches(envelope node.Args) bool {
	event := envelope.Nested("event")
	// The event for an edit has the edited message inside it.
	if f.ignoresAuthor(envelope, event) || f.ignoresAuthor(envelope, event.Nested("message")) {
		return false
	}
	return f.wantsKind(event) && f.wantsReaction(event) && f.watchesChannel(event)
}

func (f slackFilter) wantsKind(event node.Args) bool {
	kind := event.String("type")
	if kind == "" {
		return false
	}
	wanted := f.args.Strings("trigger")
	if slices.Contains(wanted, kind) && !isSlackEdit(event) || slices.Contains(wanted, "any_event") {
		return true
	}
	sharesFile := kind == "file_shared" || event.String("subtype") == "file_share"
	return sharesFile && slices.Contains(wanted, "file_share")
}

// ignoresAuthor reports whether a message is the app's own, or is from a user whom the node ignores.
func (f slackFilter) ignoresAuthor(envelope, message node.Args) bool {
	if message.Has("app_id") && message.String("app_id") == envelope.String("api_app_id") {
		return true
	}
	author := message.String("user")
	for _, authorization := range envelope.Objects("authorizations") {
		if authorization.Bool("is_bot") && authorization.String("user_id") == author {
			return true
		}
	}
	return slices.Contains(f.args.Nested("options").Strings("userIds"), author)
}

func (f slackFilter) wantsReaction(event node.Args) bool {
	emojis := f.args.Nested("options").Names("reactionEmojis")
	if event.String("type") != "reaction_added" || emojis == nil {
		return true
	}
	return slices.ContainsFunc(emojis, func(name string) bool { return strings.Trim(name, ":") == event.String("reaction") })
}

func (f slackFilter) watchesChannel(event node.Args) bool {
	// The locator may be left out, or be a URL that ends with the id.
	_, watched, _ := outbound.Locate(f.args, "channelId")
	watched = watched[strings.LastIndexByte(watched, '/')+1:]
	// In the event for a new channel, this field is an object and not an id.
	channel, _ := event.Get("channel").(string)
	channel = cmp.Or(channel, event.String("channel_id"), event.Nested("item").String("channel"))
	return f.args.Bool("watchWorkspace") || watched == "" || channel == "" || channel == watched
}
