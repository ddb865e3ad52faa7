package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv/standin"
)

// configure writes the session's config.yaml.
func (s *session) configure(format string, args ...any) {
	check(s.t, os.WriteFile(filepath.Join(s.stateDir, "config.yaml"), fmt.Appendf(nil, format, args...), 0o600))
}

func TestAnApprovalIsAnnouncedOnceInEachWayAndStaysText(t *testing.T) {
	s := newSession(t)
	posts := make(chan string, 10)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- r.Header.Get("X-Nightherd-Event") + " " + string(body)
	}))
	defer webhook.Close()
	slack := standin.NewSlack()
	slackServer := httptest.NewServer(slack)
	defer slackServer.Close()
	login := fmt.Sprintf(`{"accessToken": %q, "url": "%s/api"}`, standin.Secret, slackServer.URL)
	s.pipe(login, "credentials", "set", "team", "--type", "slackApi").wantCode(0)
	told := filepath.Join(t.TempDir(), "told")
	s.configure(`notify: {command: 'echo "$NIGHTHERD_TITLE" >> %s', webhook: %q, slack: "#builds"}`, told, webhook.URL)

	input := fmt.Sprintf(`{"task": "$(exit 1) <!channel>\u001b %s"}`, standin.Secret)
	s.run("run", s.write("ask.yaml", askWorkflow), "--input", input).wantCode(exitWaiting)
	id := s.executions()[0].ID
	s.run("resume", id).wantCode(exitWaiting)
	s.run("approve", id).wantCode(0)
	s.begin(failWorkflow, exitFailed)

	const title = "Approval needed: $(exit 1) <!channel>  [redacted]\n"
	text, err := os.ReadFile(told)
	check(t, err)
	wantEqual(t, string(text), title)
	wantEqual(t, len(posts), 1)
	wantText(t, <-posts, "approval "+title+"It asks: Ship it?\nTo decide: nightherd approve ")
	wantEqual(t, len(slack.Calls()), 1)
	wantText(t, fmt.Sprint(slack.Calls()), "&lt;!channel&gt;", "#builds")
}

func TestDoctorTriesEachWayOfNotifyingAndKeepsTheWebhooksPathOut(t *testing.T) {
	s := newSession(t)
	s.run("doctor", "--notify").wantCode(exitUsage, "notify", "config.yaml")

	webhook := httptest.NewServer(http.NotFoundHandler())
	defer webhook.Close()
	s.configure(`notify: {command: "echo no display; exit 3", webhook: %q}`, webhook.URL+"/private-topic")
	r := s.run("doctor", "--notify").wantCode(exitFailed, "notify.command: exit status 3: no display", "notify.webhook", "404")
	wantNoText(t, r.stderr, "private-topic")

	s.configure(`notify: {command: "grep -q test"}`)
	s.run("doctor", "--notify").wantCode(0)
}
