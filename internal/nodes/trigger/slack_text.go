package trigger

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// plainSlackText returns a message as its author has typed it. Slack sends links and mentions in angle
// brackets, and escapes three characters. A mention at the very start of an app_mention only addresses the
// app, and is left out.
func plainSlackText(event node.Args) string {
	text := event.String("text")
	if event.String("type") == "app_mention" {
		text = regexp.MustCompile(`^\s*<@[^>]*>[:,]?`).ReplaceAllString(text, "")
	}
	text = regexp.MustCompile(`<[^<>]+>`).ReplaceAllStringFunc(text, plainSlackLink)
	return strings.TrimSpace(strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(text))
}

// plainSlackLink reads <TARGET> or <TARGET|LABEL>.
func plainSlackLink(link string) string {
	target, label, _ := strings.Cut(strings.Trim(link, "<>"), "|")
	switch {
	case strings.HasPrefix(target, "@"), strings.HasPrefix(target, "#"):
		return target[:1] + cmp.Or(label, target[1:])
	case strings.HasPrefix(target, "!"):
		return cmp.Or(label, "@"+target[1:])
	case label == "":
		return target
	case strings.HasSuffix(target, label):
		return label // Slack has made a link of a name such as setup.py.
	}
	return label + " (" + target + ")"
}

// isSlackEdit reports whether an event only says that an earlier message has changed or gone. Slack also
// sends one when it adds the preview of a link.
func isSlackEdit(event node.Args) bool {
	subtype := event.String("subtype")
	return subtype == "message_changed" || subtype == "message_deleted"
}

// slackMentionKey returns what a mention has in common with the ones that Slack sends for each edit of its
// message, or "" for another event. So an edit starts the workflow only if it is what has added the mention.
func slackMentionKey(event node.Args) string {
	if event.String("type") != "app_mention" || !event.Has("ts") {
		return ""
	}
	return event.String("channel") + " " + event.String("ts")
}
