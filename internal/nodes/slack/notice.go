package slack

import (
	"context"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// PostText posts a text of nightherd's own to a channel, with the fields of a stored credential.
// The text stays text: it mentions nobody, and Slack fetches none of its links.
func PostText(ctx context.Context, credential *value.Object, channel, text string) error {
	httpClient := outbound.NewClient(nil)
	defer httpClient.Close()
	c, err := clientFor(credential, httpClient, func(string, ...any) {})
	if err != nil {
		return err
	}
	escaped := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
	message := value.NewObject("channel", channel, "text", escaped, "mrkdwn", false, "unfurl_links", false, "unfurl_media", false)
	_, err = c.post(ctx, postMessage, message)
	return err
}
