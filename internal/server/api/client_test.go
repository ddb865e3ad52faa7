package api_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/server/api"
	"github.com/nightherd-dev/nightherd/internal/server/servertest"
)

func newClient(t *testing.T, url, token string) *api.Client {
	t.Helper()
	client, err := api.NewClient(url, token)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func wantStatus(t *testing.T, err error, status int, text string) {
	t.Helper()
	response, ok := errors.AsType[*api.ResponseError](err)
	if !ok || response.Status != status || !strings.Contains(response.Detail, text) {
		t.Errorf("got %#v, want the status %d and %q", err, status, text)
	}
}

func TestTheClientTakesAnExecutionThroughItsApproval(t *testing.T) {
	s := startServer(t)
	ctx := t.Context()
	client := newClient(t, s.url+"/", servertest.RootToken)
	_, err := client.PutWorkflow(ctx, "asks", s.Parse(servertest.Ask), true)
	s.Must(err)
	started, err := client.Start(ctx, api.Start{Workflow: "asks"})
	s.Must(err)
	s.Await(started.ID, execution.Waiting)

	decided, err := client.Decide(ctx, started.ID, node.Decision{Approved: true, Comment: "Fine."})
	s.Must(err)
	if d := decided.Decision; !d.Approved || d.Comment != "Fine." || d.By != "root" {
		t.Errorf("the decision is %+v", d)
	}
	var last execution.Event
	s.Must(client.Log(ctx, started.ID, 0, true, func(event execution.Event) error {
		last = event
		return nil
	}))
	if last.Status != execution.Success {
		t.Errorf("the log ends with %+v, want the status success", last)
	}
	_, err = client.Decide(ctx, decided.ID, node.Decision{})
	wantStatus(t, err, 409, "no longer open")
}

func TestTheClientDownloadsOnlyAnExecutionsOwnFiles(t *testing.T) {
	s := startServer(t)
	s.Put("pass", servertest.PassOn)
	id := s.Run("pass", "{}", execution.Success)
	s.Must(os.MkdirAll(s.Dir.Execution(id), 0o700))
	s.Must(os.WriteFile(filepath.Join(s.Dir.Execution(id), "a & b.txt"), []byte("content"), 0o600))

	client := newClient(t, s.url, servertest.RootToken)
	var got strings.Builder
	s.Must(client.File(t.Context(), &got, id, "a & b.txt"))
	if got.String() != "content" {
		t.Errorf("got %q, want %q", got.String(), "content")
	}
	wantStatus(t, client.File(t.Context(), &got, id, "../../nightherd.db"), 404, "")
}

func TestTheClientsTokenWorksUntilItIsRevoked(t *testing.T) {
	s := startServer(t)
	root := newClient(t, s.url, servertest.RootToken)
	_, err := root.IssueToken(t.Context(), "ada", "king")
	wantStatus(t, err, 422, "body.role")
	issued, err := root.IssueToken(t.Context(), "ada", "viewer")
	s.Must(err)

	ada := newClient(t, s.url, issued.Secret)
	_, err = ada.Usage(t.Context(), 30, "")
	s.Must(err)
	s.Must(root.RevokeToken(t.Context(), "ada"))
	_, err = ada.Usage(t.Context(), 30, "")
	wantStatus(t, err, 401, "revoked")
}

func TestTheClientResumesALogThatBreaksOff(t *testing.T) {
	// This server forces the fault: its first stream closes without the message for the end.
	breaking := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("after") == "0" {
			fmt.Fprint(w, "data: {\"number\": 1}\n\ndata: {\"numb")
			return
		}
		fmt.Fprint(w, "data: {\"number\": 2}\n\nevent: end\ndata: {}\n\n")
	}))
	defer breaking.Close()
	var numbers []int64
	err := newClient(t, breaking.URL, "token").Log(t.Context(), "id", 0, true, func(event execution.Event) error {
		numbers = append(numbers, event.Number)
		return nil
	})
	if want := []int64{1, 2}; err != nil || !slices.Equal(numbers, want) {
		t.Errorf("got the events %v and %v, want %v", numbers, err, want)
	}
}

func TestTheClientNeedsAPlainHTTPAddress(t *testing.T) {
	for _, url := range []string{"", "localhost:5757", "ftp://example.com", "http://user:password@example.com", "http://example.com?a=b"} {
		if _, err := api.NewClient(url, "token"); err == nil {
			t.Errorf("%q is accepted", url)
		}
	}
}
