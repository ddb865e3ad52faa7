package registry_test

import (
	"io"
	"net/http/httptest"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/servertest"
)

func TestOnlyAViewerHasThePathsOfWebhooksMasked(t *testing.T) {
	b := servertest.New(t)
	b.Put("plain", servertest.Webhook("hard-to-guess"))
	b.Put("odd", servertest.Webhook("two words/:id"))
	for text, want := range map[string]string{
		`{"url": "https://h/webhook/hard-to-guess?a=1", "n": 1}`: `{"url": "https://h/webhook/[redacted]", "n": 1}`,
		`/webhook/two words/:id is taken`:                        `/webhook/[redacted] is taken`,
		`&#34;/webhook/two%20words/7&#34;`:                       `&#34;/webhook/[redacted]&#34;`,
		`at /webhook-waiting/A_token\n`:                          `at /webhook-waiting/[redacted]\n`,
		`internal/webhook/serve.go`:                              `internal/webhook/serve.go`,
	} {
		for role, want := range map[auth.Role]string{auth.Viewer: want, auth.Operator: text} {
			got := httptest.NewRecorder()
			n, err := io.WriteString(b.Registry.WriterFor(auth.Caller{Role: role}, got), text)
			if got.Body.String() != want || n != len(text) || err != nil {
				t.Errorf("%s: got %s, with %d and %v; want %s", role, got.Body, n, err, want)
			}
		}
	}
}
