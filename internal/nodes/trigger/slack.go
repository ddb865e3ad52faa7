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
	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// slackSkew is how far the time in a signature may be from ours, as Slack advises.
const slackSkew = 5 * time.Minute

// Slack describes the node at which an event of Slack's starts a workflow.
func Slack() *node.Type {
	unsupported := func(name string) node.Param {
		return node.Param{Name: name, Kind: node.Boolean, Default: false, Literal: true, Doc: "Only `false` is supported.", Check: func(v any) error {
			if v == true {
				return errors.New("it is not supported; ask Slack's API in an httpRequest node")
			}
			return nil
		}}
	}
	kinds := []string{"any_event", "app_mention", "message", "reaction_added", "file_share", "file_public", "channel_created", "team_join", "app_home_opened"}
	return &node.Type{
		Name:    "n8n-nodes-base.slackTrigger",
		Summary: "Starts the workflow with an event from Slack. `nightherd run` takes `--input` as the event.",
		Doc: "You [give Slack the address](server.md#github-and-slack) yourself. A delivery must be signed with the credential's `signatureSecret`. " +
			"The app's own messages start nothing, so that a workflow cannot answer itself without end.",
		Versions:           []float64{1},
		Role:               node.Trigger,
		Occasion:           node.OnRequest,
		Credentials:        []string{credential.Slack},
		ServingCredentials: true,
		Params: []node.Param{
			{Name: "trigger", Kind: node.List, Of: &node.Param{Kind: node.String, Choices: kinds}, Required: true, Literal: true, Doc: "The kinds of event."},
			outbound.Locator("channelId", "The id of the one channel to watch; any, if it is left out.", false, "id", "url", "list"),
			{Name: "watchWorkspace", Kind: node.Boolean, Default: false, Literal: true, Doc: "Watch every channel, whatever `channelId` says."},
			pathParam("By default it is the node's `webhookId` and `/webhook`, or else the workflow's id and `/slack`."),
			unsupported("downloadFiles"),
			{Name: "options", Kind: node.Object, Literal: true, Fields: []node.Param{
				{Name: "userIds", Kind: node.List, Of: &node.Param{Kind: node.String}, Doc: "The users whose events start nothing."},
				text("reactionEmojis", "The only reactions that count, separated by commas."),
				unsupported("resolveIds"),
			}},
			node.Ignored("authentication"), node.Ignored("notice"),
		},
		Fields: []node.Field{
			{Name: "type, user, channel, text, ts, thread_ts", Type: "string, string, string, string, string, string", Doc: "The item is Slack's event. These are the usual fields of a message."},
		},
		Flow:        node.Makes,
		Permissions: node.Gives("Slack's event for"),
		Listen:      listenToSlack,
		Run: func(_ context.Context, call *node.Call) (node.Outputs, error) {
			event := node.Args{Object: call.Input[0].JSON}
			if !event.Has("type") { // a person has given the event, or all that Slack would send
				event.Object = cmp.Or(event.Nested("body").Nested("event").Object, event.Nested("body").Object)
			}
			return node.Outputs{{value.Derive(0, event.Clone())}}, nil
		},
	}
}

func listenToSlack(workflowID string, n *workflow.Node, args node.Args) (*node.Endpoint, error) {
	return signedEndpoint(servicePath(workflowID, n, args, "slack"), credential.Slack, "signatureSecret", func(r *node.Request, key string, content []byte) (node.Delivery, error) {
		stamp, signature := r.Header.Get("X-Slack-Request-Timestamp"), r.Header.Get("X-Slack-Signature")
		if !same(signature, "v0="+sign(key, []byte("v0:"+stamp+":"), content)) {
			return refuse(http.StatusUnauthorized, "the signature in X-Slack-Signature is missing or wrong")
		} else if seconds, err := strconv.ParseInt(stamp, 10, 64); err != nil || r.Time.Sub(time.Unix(seconds, 0)).Abs() > slackSkew {
			return refuse(http.StatusUnauthorized, "the request was signed more than five minutes from the server's time")
		}
		switch payload, err := parseEvent(content); {
		case err != nil:
			return refuse(http.StatusUnprocessableEntity, "the body cannot be read: "+err.Error())
		case payload.String("type") == "url_verification":
			return node.Delivery{Response: node.JSONResponse(http.StatusOK, value.NewObject("challenge", payload.String("challenge")))}, nil
		case !wantedFromSlack(args, payload):
			return refuse(http.StatusOK, "the workflow does not wait for this event")
		default:
			return node.Delivery{
				Input: payload.Nested("event").Object,
				Key:   cmp.Or(payload.String("event_id"), signature), Response: node.Message(http.StatusOK, "Workflow was started"),
			}, nil
		}
	}), constant("parameters", args, "channelId")
}

func wantedFromSlack(args, payload node.Args) bool {
	event, options := payload.Nested("event"), args.Nested("options")
	kind := event.String("type")
	if kind == "" || !slices.ContainsFunc(args.Strings("trigger"), func(wanted string) bool {
		return wanted == kind || wanted == "any_event" || wanted == "file_share" && (kind == "file_shared" || event.String("subtype") == wanted)
	}) {
		return false
	}
	// An edit has the message inside it.
	for _, message := range []node.Args{event, event.Nested("message")} {
		own := message.Has("app_id") && message.String("app_id") == payload.String("api_app_id") ||
			slices.ContainsFunc(payload.Objects("authorizations"), func(a node.Args) bool { return a.Bool("is_bot") && a.String("user_id") == message.String("user") })
		if own || slices.Contains(options.Strings("userIds"), message.String("user")) {
			return false
		}
	}
	if emojis := options.Names("reactionEmojis"); kind == "reaction_added" && emojis != nil &&
		!slices.ContainsFunc(emojis, func(name string) bool { return strings.Trim(name, ":") == event.String("reaction") }) {
		return false
	}
	_, watched, _ := outbound.Locate(args, "channelId") // it may be empty
	watched = watched[strings.LastIndexByte(watched, '/')+1:]
	channel, _ := event.Get("channel").(string) // of a new channel it is an object
	channel = cmp.Or(channel, event.String("channel_id"), event.Nested("item").String("channel"))
	return args.Bool("watchWorkspace") || watched == "" || channel == "" || channel == watched
}
