package config

import (
	"errors"
	"net/url"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// Notify has the ways in which the user wants to be told of a night's end, and of what needs them.
type Notify struct {
	// Command is a shell line, and Webhook a URL.
	Command, Webhook string
	// SlackCredential is "" for the only one that is stored.
	SlackChannel, SlackCredential string
}

func notifyParams() node.Param {
	return section("notify",
		node.Param{Name: "command", Kind: node.String, Doc: "A shell line that [tells you](notify.md) when something needs you."},
		node.Param{Name: "webhook", Kind: node.String, Check: checkWebhook, Doc: "A URL to post the same text to, such as a topic of ntfy."},
		node.Param{Name: "slack", Kind: node.String, Doc: "A Slack channel to post it to, by its id or its name."},
		node.Param{Name: "slackCredential", Kind: node.String, Doc: "The name of the `slackApi` credential, if you have stored several."},
	)
}

func checkWebhook(v any) error {
	address, err := url.Parse(v.(string))
	if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return errors.New("expected a URL that starts with https:// or http://")
	}
	return nil
}

func readNotify(args node.Args) Notify {
	return Notify{
		Command:         args.String("command"),
		Webhook:         args.String("webhook"),
		SlackChannel:    args.String("slack"),
		SlackCredential: args.String("slackCredential"),
	}
}
