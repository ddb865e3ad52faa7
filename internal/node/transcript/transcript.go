// Package transcript has the parts of an agent's conversation in one form, whichever agent or
// server they come from.
package transcript

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// The kinds of part.
const (
	Prompt   = "prompt"
	Message  = "message"
	Thinking = "thinking"
	// Call's first line names the tool and its most telling argument. All the arguments follow.
	Call    = "call"
	Result  = "result"
	Failure = "failure" // a result that is an error
	Picture = "picture" // a data: URL
	// Resources is what the agent's processes have used, in words.
	Resources = "resources"
)

// The most bytes that are kept of a text, and of a picture's URL.
const (
	maxText    = 16 << 10
	maxPicture = 2 << 20
)

// Part is one piece of a conversation.
type Part struct {
	Kind, Text string
	// Call is the same for a tool call and what came of it. A call may be reported more than once.
	Call string
}

// callKey returns a short key for a tool call. The call's own id is the agent's text, and may be of
// any length.
func callKey(id string) string {
	if id == "" {
		return ""
	}
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(id)))
}

func asText(v any) string {
	if text, ok := v.(string); ok {
		return text
	}
	return value.JSON(v)
}

// Called returns the part for a call of a tool. Texts are not quoted, so that masking finds
// the secrets in them.
func Called(id, tool string, input any) Part {
	arguments, _ := input.(*value.Object)
	var text strings.Builder
	text.WriteString(strings.ReplaceAll(tool, "\n", " "))
	for _, name := range []string{"command", "file_path", "path", "pattern", "url", "query", "description"} {
		// A first line alone could be half of a secret, so the whole text goes here.
		if argument, _ := arguments.Get(name).(string); argument != "" {
			text.WriteString(": " + argument)
			arguments = arguments.Clone()
			arguments.Delete(name)
			break
		}
	}
	for name, v := range arguments.All() {
		fmt.Fprintf(&text, "\n%s: %s", name, asText(v))
	}
	if _, isObject := input.(*value.Object); !isObject && input != nil {
		text.WriteString("\n" + asText(input))
	}
	return Part{Call, text.String(), callKey(id)}
}

// Returned returns the parts for what a tool gave: one for all its text, and one for each picture.
func Returned(id string, content any, failed bool) []Part {
	var texts []string
	var pictures []Part
	for _, block := range contentBlocks(content) {
		fields, _ := block.(*value.Object)
		switch fields.Get("type") {
		case "text":
			texts = append(texts, value.Text(fields.Get("text")))
		case "image":
			if url, safe := pictureURL(fields); safe {
				pictures = append(pictures, Part{Kind: Picture, Text: url, Call: callKey(id)})
			}
		default:
			texts = append(texts, asText(block))
		}
	}
	result := Part{Kind: Result, Text: strings.Join(texts, "\n"), Call: callKey(id)}
	if failed {
		result.Kind = Failure
	}
	return append([]Part{result}, pictures...)
}

// contentBlocks returns a tool's result as a list. The result may be a text, a list of Anthropic's
// or MCP's blocks, or a text that holds such a list as JSON.
func contentBlocks(content any) []any {
	if text, _ := content.(string); strings.HasPrefix(text, `[{"`) && strings.Contains(text, `"type":"image"`) {
		if parsed, err := value.Parse(text); err == nil {
			content = parsed
		}
	}
	if blocks, isList := content.([]any); isList || content == nil {
		return blocks
	}
	return []any{content}
}

// pictureURL returns the data: URL of an image block, and whether it is safe to show.
func pictureURL(block *value.Object) (url string, safe bool) {
	media, data := block.Get("mimeType"), block.Get("data")
	if source, ok := block.Get("source").(*value.Object); ok {
		media, data = source.Get("media_type"), source.Get("data")
	}
	return "data:" + value.Text(media) + ";base64," + value.Text(data), IsPicture(value.Text(media))
}

// IsPicture reports whether a media type is that of a picture which can hold no script.
func IsPicture(media string) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, media)
}

// Clipped returns as much of a part as is kept. Its secrets must have been masked, since half a secret
// would no longer be found.
func (p Part) Clipped() Part {
	switch {
	case p.Kind == Picture && len(p.Text) > maxPicture:
		p.Kind, p.Text = Result, "(a picture that is too large to keep)"
	case p.Kind != Picture && len(p.Text) > maxText:
		start, end := p.Text[:maxText/2], p.Text[len(p.Text)-maxText/2:]
		leftOut := len(p.Text) - maxText
		p.Text = strings.ToValidUTF8(fmt.Sprintf("%s\n… %d bytes left out …\n%s", start, leftOut, end), "")
	}
	return p
}
