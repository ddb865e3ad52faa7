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
	// Call is the same for a tool call and what came of it. A call may be told more than once.
	Call string
}

// tie stands in for a call's id, which is the agent's own text and of any length.
func tie(id string) string {
	if id == "" {
		return ""
	}
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(id)))
}

func plain(v any) string {
	if text, ok := v.(string); ok {
		return text
	}
	return value.JSON(v)
}

// Called returns the part for a call of a tool. Texts are not quoted, so that redaction finds
// the secrets in them.
func Called(id, tool string, input any) Part {
	arguments, _ := input.(*value.Object)
	var text strings.Builder
	text.WriteString(strings.ReplaceAll(tool, "\n", " "))
	for _, name := range []string{"command", "file_path", "path", "pattern", "url", "query", "description"} {
		// A first line alone could be half of a secret, so the whole text goes here.
		if telling, _ := arguments.Get(name).(string); telling != "" {
			text.WriteString(": " + telling)
			arguments = arguments.Clone()
			arguments.Delete(name)
			break
		}
	}
	for name, v := range arguments.All() {
		fmt.Fprintf(&text, "\n%s: %s", name, plain(v))
	}
	if _, isObject := input.(*value.Object); !isObject && input != nil {
		text.WriteString("\n" + plain(input))
	}
	return Part{Call, text.String(), tie(id)}
}

// Returned returns the parts for what a tool gave: a text, or a list of Anthropic's or MCP's
// blocks, which may itself be in a text.
func Returned(id string, content any, failed bool) []Part {
	parts := []Part{{Kind: Result, Call: tie(id)}}
	if failed {
		parts[0].Kind = Failure
	}
	if text, _ := content.(string); strings.HasPrefix(text, `[{"`) && strings.Contains(text, `"type":"image"`) {
		if parsed, err := value.Parse(text); err == nil {
			content = parsed
		}
	}
	blocks, isList := content.([]any)
	if !isList && content != nil {
		blocks = []any{content}
	}
	var texts []string
	for _, block := range blocks {
		switch o, _ := block.(*value.Object); o.Get("type") {
		case "text":
			texts = append(texts, value.Text(o.Get("text")))
		case "image":
			media, data := o.Get("mimeType"), o.Get("data")
			if source, ok := o.Get("source").(*value.Object); ok {
				media, data = source.Get("media_type"), source.Get("data")
			}
			if IsPicture(value.Text(media)) {
				parts = append(parts, Part{Picture, "data:" + value.Text(media) + ";base64," + value.Text(data), tie(id)})
			}
		default:
			texts = append(texts, plain(block))
		}
	}
	parts[0].Text = strings.Join(texts, "\n")
	return parts
}

// IsPicture reports whether a media type is that of a picture which can hold no script.
func IsPicture(media string) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, media)
}

// Clipped returns as much of a part as is kept. It must have been redacted, since half a secret
// would no longer be found.
func (p Part) Clipped() Part {
	switch {
	case p.Kind == Picture && len(p.Text) > maxPicture:
		p.Kind, p.Text = Result, "(a picture that is too large to keep)"
	case p.Kind != Picture && len(p.Text) > maxText:
		p.Text = strings.ToValidUTF8(fmt.Sprintf("%s\n… %d bytes left out …\n%s", p.Text[:maxText/2], len(p.Text)-maxText, p.Text[len(p.Text)-maxText/2:]), "")
	}
	return p
}
