package httprequest

import (
	"net/url"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
)

// sendsMessages reports whether a request goes to the API of a model, a chat or a forge, as far as
// its credential or the written start of its address tells. Its body is then a prompt or a message.
func sendsMessages(args node.Args) bool {
	types := append(credential.ModelTypes(), credential.Slack, credential.GitHub)
	if slices.Contains(types, credentialType(args)) {
		return true
	}
	parts := args.Parts("url")
	if len(parts) == 0 {
		return false
	}
	address, err := url.Parse(strings.TrimSpace(parts[0].Text()))
	if err != nil {
		return false
	}
	switch strings.ToLower(address.Hostname()) {
	case "api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com", "openrouter.ai",
		"slack.com", "hooks.slack.com", "discord.com", "api.telegram.org", "api.github.com":
		return true
	}
	return false
}
