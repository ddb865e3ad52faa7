package slack

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxMarkdown is the most characters that Slack takes in markdown_text.
const maxMarkdown = 12_000

// markdownContent returns the arguments for a message in standard Markdown, which is what agents write. It
// notifies nobody. A text that is too long for Slack to render is sent as it is, so that none of it is lost.
func markdownContent(text string) *value.Object {
	// Entities would show as such inside code, so only what begins a mention is broken up.
	quiet := regexp.MustCompile(`(<)([!@])|(@)(channel|here|everyone)\b`).ReplaceAllString(text, "${1}${3}"+forge.ZeroWidthSpace+"${2}${4}")
	if utf8.RuneCountInString(quiet) <= maxMarkdown {
		return value.NewObject("markdown_text", quiet)
	}
	return value.NewObject("text", strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text))
}
