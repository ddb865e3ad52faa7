package slack

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// message is a call of one of Slack's chat methods.
type message struct {
	method  string
	channel string // an id, #name or @name
	body    *value.Object
}

func newMessage(args node.Args) (m message, err error) {
	if m.channel, err = readTarget(args); err != nil {
		return m, err
	}
	switch args.String("operation") {
	case "delete":
		m.method, m.body = "chat.delete", value.NewObject("ts", timestamp(args.String("timestamp")))
		return m, nil
	case "getPermalink":
		m.method, m.body = "chat.getPermalink", value.NewObject("message_ts", timestamp(args.String("timestamp")))
		return m, nil
	}
	if m.body, err = readContent(args); err != nil {
		return m, err
	}
	if args.String("operation") == "update" {
		m.method = "chat.update"
		outbound.Copy(m.body, args.Nested("updateFields"), "link_names", "parse").Set("ts", timestamp(args.String("ts")))
		return m, nil
	}
	return m.withOptions(args.Nested("otherOptions"))
}

func readTarget(args node.Args) (string, error) {
	name := "channelId"
	if args.String("select") == "user" {
		name = "user"
	}
	switch mode, text, err := outbound.Locate(args, name); {
	case err != nil:
		return "", err
	case mode == "username":
		return "@" + strings.TrimPrefix(text, "@"), nil
	case strings.HasPrefix(text, "https://"): // …/client/TEAM/CHANNEL or …/archives/CHANNEL
		text, _, _ = strings.Cut(text, "?")
		text = strings.TrimRight(text, "/")
		return text[strings.LastIndexByte(text, '/')+1:], nil
	case mode == "name" && text == strings.ToLower(text): // an id has capitals, and a name never
		return "#" + strings.TrimPrefix(text, "#"), nil
	default:
		return text, nil
	}
}

// timestamp gives back the zeros that a message's id loses when it is taken for a
// number. Slack would not find the message, and would post a reply outside its thread.
func timestamp(text string) string {
	seconds, fraction, _ := strings.Cut(strings.TrimSpace(text), ".")
	if strings.Trim(seconds+fraction, "0123456789") != "" {
		return text
	}
	return seconds + "." + fraction + strings.Repeat("0", max(0, 6-len(fraction)))
}

func readContent(args node.Args) (*value.Object, error) {
	body := &value.Object{}
	switch args.String("messageType") {
	case "text":
		if !args.Has("text") {
			return nil, errors.New("parameters.text: it has no value")
		}
	case "block":
		if blocks, err := value.AsList(args.Get("blocksUi")); err == nil {
			body.Set("blocks", blocks)
		} else if payload, err := value.AsObject(args.Get("blocksUi")); err != nil {
			return nil, fmt.Errorf("parameters.blocksUi: %w", err)
		} else if body.Merge(payload); !body.Has("blocks") && !body.Has("attachments") {
			return nil, errors.New(`parameters.blocksUi: expected {"blocks": […]}`)
		}
	default:
		attachments := []any{}
		for _, a := range args.Objects("attachments") {
			attachment := outbound.Copy(&value.Object{}, a, append(attachmentTexts(), "ts")...)
			if fields := a.Nested("fields").List("item"); fields != nil {
				attachment.Set("fields", fields)
			}
			attachments = append(attachments, attachment)
		}
		body.Set("attachments", attachments)
	}
	return outbound.Copy(body, args, "text"), nil
}

func (m message) withOptions(options node.Args) (message, error) {
	m.method = "chat.postMessage"
	outbound.Copy(m.body, options, "mrkdwn", "link_names", "unfurl_links", "unfurl_media")
	outbound.Copy(m.body, options.Nested("botProfile").Nested("imageValues"), "icon_emoji", "icon_url")
	if options.Has("sendAsUser") {
		m.body.Set("username", options.String("sendAsUser"))
	}
	if reply := options.Nested("thread_ts").Nested("replyValues"); strings.Trim(reply.String("thread_ts"), "0") != "" {
		outbound.Copy(m.body, reply, "reply_broadcast").Set("thread_ts", timestamp(reply.String("thread_ts")))
	}

	viewer, err := readViewer(options, m.channel)
	if err != nil {
		return m, fmt.Errorf("parameters.otherOptions.ephemeral: %w", err)
	} else if viewer != "" {
		m.method = "chat.postEphemeral"
		m.body.Set("user", viewer)
	}
	return m, nil
}

// readViewer returns the only user who is to see a message, or "" for everybody.
func readViewer(options node.Args, target string) (string, error) {
	group := options.Nested("ephemeral")
	switch {
	case !options.Has("ephemeral"), group.Object != nil && group.Len() == 0:
		return "", nil
	case group.Object != nil:
		_, user, err := outbound.Locate(group.Nested("ephemeralValues"), "user")
		if err != nil {
			return "", errors.New("expected a user's id in ephemeralValues.user")
		}
		return user, nil
	}
	on, err := value.AsBool(options.Get("ephemeral"))
	if !on {
		return "", err
	}
	return target, nil
}
