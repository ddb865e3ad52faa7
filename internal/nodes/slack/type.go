// Package slack is n8n's Slack node, for messages, reactions and channels.
package slack

import (
	"context"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// concurrency is 1 so that messages appear in the order of their items.
const concurrency = 1

// Node describes the node.
func Node(dial outbound.Dialer) *node.Type {
	others := methods()
	described := operations()
	for _, m := range others {
		described = append(described, m.Operation)
	}
	return &node.Type{
		Name:            "n8n-nodes-base.slack",
		Summary:         "Works on Slack's messages, reactions and channels, once for each item.",
		Doc:             "It [waits out rate limits, and never posts twice](services.md#slack-and-github).",
		Versions:        []float64{2, 2.1, 2.2, 2.3, 2.4, 2.5, 2.6, 2.7},
		Effects:         true,
		N8nExpressions:  true,
		Credentials:     []string{credential.Slack},
		NeedsCredential: true,
		Params: []node.Param{{
			Name: "authentication", Kind: node.String, Literal: true, Default: "accessToken", Choices: []string{"accessToken"},
			Doc: "OAuth2 is not supported.",
		}},
		Operations: described,
		Flow:       node.Makes,
		Permissions: func(node.Args) node.Permissions {
			return node.Permissions{Source: "Slack's reply to", Outbound: []string{node.AllParameters}}
		},
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return run(ctx, call, dial, others)
		},
	}
}

func run(ctx context.Context, call *node.Call, dial outbound.Dialer, others []method) (node.Outputs, error) {
	httpClient := outbound.NewClient(dial)
	defer httpClient.Close()
	c, credentialErr := newClient(call, httpClient)
	return call.WorkItems(ctx, len(call.Input), concurrency, func(_ int, args node.Args) (node.ItemsTask, error) {
		// A missing credential fails each item, so that the node's onError setting applies to it.
		if credentialErr != nil {
			return nil, credentialErr
		}
		if m, found := findMethod(others, args); found {
			return c.prepare(m, args)
		}
		request, err := newChatRequest(args)
		if err != nil {
			return nil, err
		}
		return func(ctx context.Context, _ string) ([]value.Item, error) {
			result, err := c.send(ctx, request)
			if err != nil {
				return nil, err
			}
			return []value.Item{{JSON: result}}, nil
		}, nil
	})
}

func operations() []node.Operation {
	messageFields := []node.Field{
		{Name: "channel", Type: "string", Doc: "The id of the message's channel, beside the rest of Slack's answer."},
		{Name: "message_timestamp", Type: "string", Doc: "What names the message within its channel."},
	}
	return []node.Operation{{
		Resource: "message", Name: "post", Default: true,
		Summary: "Posts a message, or a reply in a thread.",
		Params:  slices.Concat(recipientParams(), contentParams(), []node.Param{postOptions()}),
		Fields:  messageFields,
	}, {
		Resource: "message", Name: "update",
		Summary: "Replaces the content of a message.",
		Params:  slices.Concat([]node.Param{channelParam(true), timestampParam("ts")}, contentParams(), updateOptions()),
		Fields:  messageFields,
	}, {
		Resource: "message", Name: "delete",
		Summary: "Deletes a message.",
		Params:  append(recipientParams(), timestampParam("timestamp")),
		Fields:  messageFields,
	}, {
		Resource: "message", Name: "getPermalink",
		Summary: "Gets the address of a message.",
		Params:  []node.Param{channelParam(true), timestampParam("timestamp")},
		Fields:  []node.Field{{Name: "permalink", Type: "string", Doc: "The address."}},
	}}
}

func channelParam(required bool) node.Param {
	return outbound.Locator("channelId", "The channel: its id, `#name` or address.", required, "id", "name", "url", "list")
}

func timestampParam(name string) node.Param {
	return node.Param{Name: name, Kind: node.String, Required: true, Doc: "The message's `message_timestamp`."}
}

func recipientParams() []node.Param {
	return []node.Param{
		{
			Name: "select", Kind: node.String, Default: "channel", Choices: []string{"channel", "user"},
			Doc: "Which of the next two it is for.",
		},
		channelParam(false),
		outbound.Locator("user", "The user, for a direct message.", false, "id", "username", "list"),
	}
}

func contentParams() []node.Param {
	return []node.Param{
		{
			Name: "messageType", Kind: node.String, Default: "text", Choices: []string{"text", "block", "attachment", "markdown"},
			Doc: "Which of the next three is the content. `markdown` takes `text` as standard Markdown, and notifies nobody.",
		},
		{Name: "text", Kind: node.String, Doc: "The text, in Slack's markup. With blocks, what a notification shows."},
		{
			Name: "blocksUi", Kind: node.Any,
			Doc: "`{\"blocks\": […]}` as from the Block Kit Builder, or only the list; as a value or as JSON text.",
		},
		{Name: "attachments", Kind: node.List, Of: attachmentParam(), Doc: "Slack's older kind of layout."},
	}
}

func attachmentParam() *node.Param {
	cell := group("",
		node.Param{Name: "title", Kind: node.String, Default: "", Doc: "A cell's heading."},
		node.Param{Name: "value", Kind: node.String, Default: "", Doc: "Its text."},
		node.Param{Name: "short", Kind: node.Boolean, Default: true, Doc: "Whether another fits beside it."},
	)
	fields := []node.Param{
		{Name: "ts", Kind: node.Any, Doc: "The time in its footer."},
		group("fields", node.Param{Name: "item", Kind: node.List, Doc: "A table.", Of: &cell}),
	}
	for _, name := range attachmentTextFields() {
		fields = append(fields, node.Param{Name: name, Kind: node.String, Doc: "As in Slack's API."})
	}
	return &node.Param{Kind: node.Object, Fields: fields}
}

// attachmentTextFields lists the fields of an attachment that are passed to Slack as they are.
func attachmentTextFields() []string {
	return []string{
		"fallback", "pretext", "title", "title_link", "text", "color",
		"author_name", "author_link", "author_icon",
		"image_url", "thumb_url", "footer", "footer_icon",
	}
}

func postOptions() node.Param {
	return group("otherOptions",
		group("thread_ts", group("replyValues",
			node.Param{Name: "thread_ts", Kind: node.String, Doc: "The `message_timestamp` of the message to reply to."},
			node.Param{Name: "reply_broadcast", Kind: node.Boolean, Doc: "Show the reply in the channel too."},
		)),
		node.Param{
			Name: "ephemeral", Kind: node.Any,
			Doc: "Show it to one user only: `{ephemeralValues: {user: ID}}`, or `true` in a direct message.",
		},
		node.Param{Name: "sendAsUser", Kind: node.String, Doc: "The name to post under."},
		group("botProfile", group("imageValues",
			node.Param{Name: "profilePhotoType", Kind: node.String, Ignored: true},
			node.Param{Name: "icon_emoji", Kind: node.String, Doc: "An emoji to post under."},
			node.Param{Name: "icon_url", Kind: node.String, Doc: "Or a picture."},
		)),
		node.Param{Name: "mrkdwn", Kind: node.Boolean, Doc: "`false` shows markup as it is."},
		node.Param{Name: "link_names", Kind: node.Boolean, Doc: "Turn the names of groups into mentions."},
		node.Param{Name: "unfurl_links", Kind: node.Boolean, Doc: "Show previews of pages."},
		node.Param{Name: "unfurl_media", Kind: node.Boolean, Doc: "Show previews of pictures and films."},
		workflowLinkParam(),
	)
}

func updateOptions() []node.Param {
	return []node.Param{
		group("updateFields",
			node.Param{Name: "link_names", Kind: node.Boolean, Doc: "Turn the names of groups into mentions."},
			node.Param{Name: "parse", Kind: node.String, Choices: []string{"client", "full", "none"}, Doc: "How Slack reads the text."},
		),
		{Name: "otherOptions", Kind: node.Object, Ignored: true, Fields: []node.Param{workflowLinkParam()}},
	}
}

// workflowLinkParam is n8n's option to link a message to its editor. It is ignored, because
// nightherd has no editor to link to.
func workflowLinkParam() node.Param { return node.Ignored("includeLinkToWorkflow") }

func group(name string, fields ...node.Param) node.Param {
	return node.Param{Name: name, Kind: node.Object, Fields: fields}
}
