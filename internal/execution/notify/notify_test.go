package notify

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/security/vault"
)

// newNotifier returns one whose webhook answers with the given statuses in turn, and then with 200.
func newNotifier(t *testing.T, statuses ...int) (n *Notifier, posts chan string) {
	posts = make(chan string, 20)
	var count atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- string(body)
		if i := int(count.Add(1)) - 1; i < len(statuses) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(statuses[i])
		}
	}))
	t.Cleanup(server.Close)
	n = New(config.Notify{Webhook: server.URL}, &vault.Vault{HasStore: func() bool { return false }, Redactor: &secret.Redactor{}})
	n.retryDelay = 0
	return n, posts
}

func TestAWebhookIsTriedAgainOnlyAfterAnOutage(t *testing.T) {
	for _, c := range []struct {
		statuses []int
		tries    int
		fails    bool
	}{
		{statuses: []int{503, 429}, tries: 3},
		{statuses: []int{500, 500, 500}, tries: 3, fails: true},
		{statuses: []int{403}, tries: 1, fails: true},
		{statuses: []int{302}, tries: 1, fails: true},
	} {
		n, posts := newNotifier(t, c.statuses...)
		if err := n.Send(t.Context(), Notice{Title: "Hello"}); (err != nil) != c.fails || len(posts) != c.tries {
			t.Errorf("%v: %d tries gave %v", c.statuses, len(posts), err)
		}
	}
}

func TestALongNoticeFitsInAMessageOfNtfy(t *testing.T) {
	n, posts := newNotifier(t)
	if err := n.Send(t.Context(), Notice{Title: "ab", Message: strings.Repeat("é", 5000)}); err != nil {
		t.Fatal(err)
	}
	if text := <-posts; len(text) > 4096 || !utf8.ValidString(text) {
		t.Errorf("got %d bytes, valid = %v", len(text), utf8.ValidString(text))
	}
}

func TestOnlyWhatNeedsAPersonIsAnnounced(t *testing.T) {
	n, posts := newNotifier(t)
	watcher := &Watcher{Notifier: n}
	refused := execution.Execution{Status: execution.Waiting, WaitingFor: node.WaitForAccount, Detail: "waiting for a login"}
	for _, e := range []execution.Execution{
		{Status: execution.Cancelled},
		{Status: execution.Waiting, WaitingFor: node.WaitForUsageLimit},
		refused,
		refused,
		{Status: execution.Interrupted, Workflow: "deploy", ID: "0123456789", Detail: "its process is gone"},
	} {
		if err := watcher.Stopped(t.Context(), e); err != nil {
			t.Fatal(err)
		}
	}
	close(posts)
	var got []string
	for text := range posts {
		got = append(got, text)
	}
	const want = "An agent's login or key is refused\nSteps are waiting for a login\n\n" +
		"Interrupted: deploy\nThe reason: its process is gone\nTo go on: nightherd resume 23456789"
	if text := strings.Join(got, "\n\n"); text != want {
		t.Errorf("got %q", text)
	}
}
