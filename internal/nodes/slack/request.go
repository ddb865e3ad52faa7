package slack

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// The chat methods of Slack's Web API that the node calls.
const (
	postMessage   = "chat.postMessage"
	postEphemeral = "chat.postEphemeral"
	updateMessage = "chat.update"
	deleteMessage = "chat.delete"
	getPermalink  = "chat.getPermalink"
)

// chatRequest is a call of one of the chat methods.
type chatRequest struct {
	method string
	// channel is an id, #name or @name.
	channel string
	// arguments holds all the method's arguments except the channel.
	arguments *value.Object
}

// newChatRequest turns the parameters for one item into a request.
func newChatRequest(args node.Args) (chatRequest, error) {
	channel, err := readChannel(args)
	if err != nil {
		return chatRequest{}, err
	}
	switch args.String("operation") {
	case "delete":
		arguments := value.NewObject("ts", padTimestamp(args.String("timestamp")))
		return chatRequest{method: deleteMessage, channel: channel, arguments: arguments}, nil
	case "getPermalink":
		arguments := value.NewObject("message_ts", padTimestamp(args.String("timestamp")))
		return chatRequest{method: getPermalink, channel: channel, arguments: arguments}, nil
	case "update":
		return newUpdateRequest(channel, args)
	}
	return newPostRequest(channel, args)
}

func newUpdateRequest(channel string, args node.Args) (chatRequest, error) {
	arguments, err := readContent(args)
	if err != nil {
		return chatRequest{}, err
	}
	outbound.CopyParams(arguments, args.Nested("updateFields"), "link_names", "parse")
	arguments.Set("ts", padTimestamp(args.String("ts")))
	return chatRequest{method: updateMessage, channel: channel, arguments: arguments}, nil
}

func newPostRequest(channel string, args node.Args) (chatRequest, error) {
	arguments, err := readContent(args)
	if err != nil {
		return chatRequest{}, err
	}
	options := args.Nested("otherOptions")
	addPostOptions(arguments, options)
	user, err := readEphemeralUser(options, channel)
	if err != nil {
		return chatRequest{}, fmt.Errorf("parameters.otherOptions.ephemeral: %w", err)
	}
	if user == "" {
		return chatRequest{method: postMessage, channel: channel, arguments: arguments}, nil
	}
	arguments.Set("user", user)
	return chatRequest{method: postEphemeral, channel: channel, arguments: arguments}, nil
}

// readChannel returns the channel or the user that a request is for, as an id, #name or @name.
func readChannel(args node.Args) (string, error) {
	parameter := "channelId"
	if args.String("select") == "user" {
		parameter = "user"
	}
	mode, text, err := outbound.Locate(args, parameter)
	if err != nil {
		return "", err
	}
	switch {
	case mode == "username":
		return "@" + strings.TrimPrefix(text, "@"), nil
	case strings.HasPrefix(text, "https://"):
		return channelInURL(text), nil
	case mode == "name" && text == strings.ToLower(text):
		// An id has capitals, and a name never does.
		return "#" + strings.TrimPrefix(text, "#"), nil
	}
	return text, nil
}

// channelInURL returns the id at the end of an address such as …/client/TEAM/CHANNEL or
// …/archives/CHANNEL.
func channelInURL(address string) string {
	address, _, _ = strings.Cut(address, "?")
	address = strings.TrimRight(address, "/")
	return address[strings.LastIndexByte(address, '/')+1:]
}

// padTimestamp restores the trailing zeros that a message's timestamp loses when it is taken for a
// number. The timestamp is the message's id, so without them Slack would not find the message, and
// would post a reply outside its thread.
func padTimestamp(text string) string {
	const fractionDigits = 6
	seconds, fraction, _ := strings.Cut(strings.TrimSpace(text), ".")
	isNumber := strings.Trim(seconds+fraction, "0123456789") == ""
	if !isNumber {
		return text
	}
	return seconds + "." + fraction + strings.Repeat("0", max(0, fractionDigits-len(fraction)))
}

// readContent returns the arguments that hold a message's text, blocks or attachments.
func readContent(args node.Args) (*value.Object, error) {
	content := &value.Object{}
	switch args.String("messageType") {
	case "text", "markdown":
		if !args.Has("text") {
			return nil, errors.New("parameters.text: it has no value")
		}
		if args.String("messageType") == "markdown" {
			return markdownContent(args.String("text")), nil
		}
	case "block":
		blocks, err := readBlocks(args.Get("blocksUi"))
		if err != nil {
			return nil, fmt.Errorf("parameters.blocksUi: %w", err)
		}
		content.Merge(blocks)
	default:
		content.Set("attachments", readAttachments(args.Objects("attachments")))
	}
	outbound.CopyParams(content, args, "text")
	return content, nil
}

// readBlocks accepts a list of blocks, or a whole payload as Slack's Block Kit Builder gives it.
func readBlocks(v any) (*value.Object, error) {
	if blocks, err := value.AsList(v); err == nil {
		return value.NewObject("blocks", blocks), nil
	}
	payload, err := value.AsObject(v)
	if err != nil {
		return nil, err
	}
	if !payload.Has("blocks") && !payload.Has("attachments") {
		return nil, errors.New(`expected {"blocks": […]}`)
	}
	return payload, nil
}

func readAttachments(entries []node.Args) []any {
	attachments := []any{}
	for _, entry := range entries {
		attachment := &value.Object{}
		outbound.CopyParams(attachment, entry, attachmentTextFields()...)
		outbound.CopyParams(attachment, entry, "ts")
		if fields := entry.Nested("fields").List("item"); fields != nil {
			attachment.Set("fields", fields)
		}
		attachments = append(attachments, attachment)
	}
	return attachments
}

func addPostOptions(arguments *value.Object, options node.Args) {
	outbound.CopyParams(arguments, options, "mrkdwn", "link_names", "unfurl_links", "unfurl_media")
	outbound.CopyParams(arguments, options.Nested("botProfile").Nested("imageValues"), "icon_emoji", "icon_url")
	if options.Has("sendAsUser") {
		arguments.Set("username", options.String("sendAsUser"))
	}
	reply := options.Nested("thread_ts").Nested("replyValues")
	parent := reply.String("thread_ts")
	// A timestamp of 0 names no message, like an empty one.
	if strings.Trim(parent, "0") != "" {
		outbound.CopyParams(arguments, reply, "reply_broadcast")
		arguments.Set("thread_ts", padTimestamp(parent))
	}
}

// readEphemeralUser returns the only user who is to see a message, or "" if everybody is. The option
// is either an object that names the user, or true for the recipient of a direct message.
func readEphemeralUser(options node.Args, recipient string) (string, error) {
	if !options.Has("ephemeral") {
		return "", nil
	}
	group := options.Nested("ephemeral")
	if group.Object == nil {
		ephemeral, err := value.AsBool(options.Get("ephemeral"))
		if err != nil || !ephemeral {
			return "", err
		}
		return recipient, nil
	}
	if group.Len() == 0 {
		return "", nil
	}
	_, user, err := outbound.Locate(group.Nested("ephemeralValues"), "user")
	if err != nil {
		return "", errors.New("expected a user's id in ephemeralValues.user")
	}
	return user, nil
}
