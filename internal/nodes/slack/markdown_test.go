package slack

import (
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestMarkdownIsRenderedAndNotifiesNobody(t *testing.T) {
	long := strings.Repeat("x", maxMarkdown)
	for text, want := range map[string]string{
		"**a** `b < c && d`":        "{\"markdown_text\":\"**a** `b < c && d`\"}",
		"<!channel> <@U1> @here @x": `{"markdown_text":"<|!channel> <|@U1> @|here @x"}`,
		long + "<!channel>":         `{"text":"` + long + `&lt;!channel&gt;"}`,
	} {
		if got := strings.ReplaceAll(value.JSON(markdownContent(text)), forge.ZeroWidthSpace, "|"); got != want {
			t.Errorf("got %.100s, want %.100s", got, want)
		}
	}
}
