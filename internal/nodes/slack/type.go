// Package slack has the messages of n8n's Slack node.
package slack

import (
	"context"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Node describes the node.
func Node(dial outbound.Dialer) *node.Type {
	channel := func(required bool) node.Param {
		return outbound.Locator("channelId", "The channel: its id, `#name` or address.", required, "id", "name", "url", "list")
	}
	target := []node.Param{
		{Name: "select", Kind: node.String, Default: "channel", Choices: []string{"channel", "user"}, Doc: "Which of the next two it is for."},
		channel(false),
		outbound.Locator("user", "The user, for a direct message.", false, "id", "username", "list"),
	}
	timestamp := func(name string) node.Param {
		return node.Param{Name: name, Kind: node.String, Required: true, Doc: "The message's `message_timestamp`."}
	}
	// There is no editor for a message to link to.
	link := node.Ignored("includeLinkToWorkflow")
	answer := []node.Field{
		{Name: "channel", Type: "string", Doc: "The id of the message's channel, beside the rest of Slack's answer."},
		{Name: "message_timestamp", Type: "string", Doc: "What names the message within its channel."},
	}
	return &node.Type{
		Name:     "n8n-nodes-base.slack",
		Summary:  "Posts, changes or deletes a Slack message, once for each item.",
		Doc:      "It [waits out rate limits, and never posts twice](services.md#slack-and-github).",
		Versions: []float64{2, 2.1, 2.2, 2.3, 2.4, 2.5, 2.6, 2.7},
		Effects:  true, N8nExpressions: true,
		Credentials: []string{credential.Slack}, NeedsCredential: true,
		Params: []node.Param{{Name: "authentication", Kind: node.String, Literal: true, Default: "accessToken", Choices: []string{"accessToken"}, Doc: "OAuth2 is not supported."}},
		Operations: []node.Operation{{
			Resource: "message", Name: "post", Default: true,
			Summary: "Posts a message, or a reply in a thread.",
			Params:  slices.Concat(target, contentParams(), []node.Param{{Name: "otherOptions", Kind: node.Object, Fields: append(postOptions(), link)}}),
			Fields:  answer,
		}, {
			Resource: "message", Name: "update",
			Summary: "Replaces the content of a message.",
			Params: slices.Concat([]node.Param{channel(true), timestamp("ts")}, contentParams(), []node.Param{
				{Name: "updateFields", Kind: node.Object, Fields: []node.Param{
					{Name: "link_names", Kind: node.Boolean, Doc: "Turn the names of groups into mentions."},
					{Name: "parse", Kind: node.String, Choices: []string{"client", "full", "none"}, Doc: "How Slack reads the text."},
				}},
				{Name: "otherOptions", Kind: node.Object, Ignored: true, Fields: []node.Param{link}},
			}),
			Fields: answer,
		}, {
			Resource: "message", Name: "delete",
			Summary: "Deletes a message.",
			Params:  append(slices.Clip(target), timestamp("timestamp")),
			Fields:  answer,
		}, {
			Resource: "message", Name: "getPermalink",
			Summary: "Gets the address of a message.",
			Params:  []node.Param{channel(true), timestamp("timestamp")},
			Fields:  []node.Field{{Name: "permalink", Type: "string", Doc: "The address."}},
		}},
		Flow: node.Makes,
		Permissions: func(node.Args) node.Permissions {
			return node.Permissions{Source: "Slack's reply to", Outbound: []string{node.AllParameters}}
		},
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			client := outbound.NewClient(dial)
			defer client.Close()
			w, err := newWorkspace(call, client)
			return call.Work(ctx, len(call.Input), 1, func(_ int, args node.Args) (node.Task, error) {
				if err != nil {
					return nil, err
				}
				m, err := newMessage(args)
				return func(ctx context.Context, _ string) (*value.Object, error) { return w.send(ctx, m) }, err
			})
		},
	}
}

func contentParams() []node.Param {
	attachment := []node.Param{
		{Name: "ts", Kind: node.Any, Doc: "The time in its footer."},
		{Name: "fields", Kind: node.Object, Fields: []node.Param{{Name: "item", Kind: node.List, Doc: "A table.", Of: &node.Param{Kind: node.Object, Fields: []node.Param{
			{Name: "title", Kind: node.String, Default: "", Doc: "A cell's heading."},
			{Name: "value", Kind: node.String, Default: "", Doc: "Its text."},
			{Name: "short", Kind: node.Boolean, Default: true, Doc: "Whether another fits beside it."},
		}}}}},
	}
	for _, name := range attachmentTexts() {
		attachment = append(attachment, node.Param{Name: name, Kind: node.String, Doc: "As in Slack's API."})
	}
	return []node.Param{
		{Name: "messageType", Kind: node.String, Default: "text", Choices: []string{"text", "block", "attachment"}, Doc: "Which of the next three is the content."},
		{Name: "text", Kind: node.String, Doc: "The text, in Slack's markup. With blocks, what a notification shows."},
		{Name: "blocksUi", Kind: node.Any, Doc: "`{\"blocks\": […]}` as from the Block Kit Builder, or only the list; as a value or as JSON text."},
		{Name: "attachments", Kind: node.List, Of: &node.Param{Kind: node.Object, Fields: attachment}, Doc: "Slack's older kind of layout."},
	}
}

func attachmentTexts() []string {
	return []string{"fallback", "pretext", "title", "title_link", "text", "color", "author_name", "author_link", "author_icon", "image_url", "thumb_url", "footer", "footer_icon"}
}

func postOptions() []node.Param {
	return []node.Param{
		{Name: "thread_ts", Kind: node.Object, Fields: []node.Param{{Name: "replyValues", Kind: node.Object, Fields: []node.Param{
			{Name: "thread_ts", Kind: node.String, Doc: "The `message_timestamp` of the message to reply to."},
			{Name: "reply_broadcast", Kind: node.Boolean, Doc: "Show the reply in the channel too."},
		}}}},
		{Name: "ephemeral", Kind: node.Any, Doc: "Show it to one user only: `{ephemeralValues: {user: ID}}`, or `true` in a direct message."},
		{Name: "sendAsUser", Kind: node.String, Doc: "The name to post under."},
		{Name: "botProfile", Kind: node.Object, Fields: []node.Param{{Name: "imageValues", Kind: node.Object, Fields: []node.Param{
			{Name: "profilePhotoType", Kind: node.String, Ignored: true},
			{Name: "icon_emoji", Kind: node.String, Doc: "An emoji to post under."},
			{Name: "icon_url", Kind: node.String, Doc: "Or a picture."},
		}}}},
		{Name: "mrkdwn", Kind: node.Boolean, Doc: "`false` shows markup as it is."},
		{Name: "link_names", Kind: node.Boolean, Doc: "Turn the names of groups into mentions."},
		{Name: "unfurl_links", Kind: node.Boolean, Doc: "Show previews of pages."},
		{Name: "unfurl_media", Kind: node.Boolean, Doc: "Show previews of pictures and films."},
	}
}
