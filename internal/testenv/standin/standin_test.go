package standin

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Enter(false)
	m.Run()
}

// exchange is a request, such as "GET /path", and what its response must be.
type exchange struct {
	request, body string
	wantStatus    int
	wantText      string
}

// checkExchanges sends requests in order. It looks for wantText in the Link header and the body.
func checkExchanges(t *testing.T, handler http.Handler, authorization string, exchanges []exchange) {
	t.Helper()
	for _, e := range exchanges {
		method, target, _ := strings.Cut(e.request, " ")
		request := httptest.NewRequest(method, target, strings.NewReader(e.body))
		request.Header.Set("Authorization", authorization)
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, request)
		got := response.Header().Get("Link") + response.Body.String()
		if response.Code != e.wantStatus || !strings.Contains(got, e.wantText) {
			t.Errorf("%s %s: got %d %.300s, want %d %s", e.request, e.body, response.Code, got, e.wantStatus, e.wantText)
		}
	}
}

func TestGitHubKeepsStateAndRefusesMistakes(t *testing.T) {
	checkExchanges(t, NewGitHub(), "token wrong", []exchange{{"GET /repos/o/r", "", 401, "Bad credentials"}})
	checkExchanges(t, NewGitHub(), "token "+Secret, []exchange{
		{"GET /repos/o/r/pulls/1", "", 404, "Not Found"},
		{"POST /repos/o/r/pulls", `{"title": "T"}`, 201, `"number":1`},
		{"GET /api/v3/repos/o/r/pulls/1", "", 200, `"title":"T"`},
		{"POST /repos/o/r/issues/1/comments", `{"body": "a"}`, 201, `"on":1`},
		{"PATCH /repos/o/r/issues/comments/1", `{"body": "b"}`, 200, `"body":"b","id":1`},
		{"POST /repos/o/r/pulls/1/reviews", `{"event": "COMMENT"}`, 422, "needs a body"},
		{"PUT /repos/o/r/pulls/1/merge", "", 200, `"merged":true`},
		{"PUT /repos/o/r/pulls/1/merge", "", 405, "not mergeable"},
		{"GET /repos/o/r/pulls", "", 200, "[]"},
		{"GET /repos/o/r/pulls?state=all", "", 200, `"state":"closed"`},
		{"GET /repos/o/busy/issues?per_page=500", "", 200, `?page=2&per_page=500>; rel="next"`},
		{"GET /repos/o/busy/issues?per_page=500&page=3", "", 200, `[{"id":201,`},
	})
}

func TestSlackKeepsStateAndRefusesMistakes(t *testing.T) {
	checkExchanges(t, NewSlack(), "Bearer wrong", []exchange{{"GET /api/conversations.list", "", 200, "invalid_auth"}})
	checkExchanges(t, NewSlack(), "Bearer "+Secret, []exchange{
		{"GET /api/conversations.list?cursor=2", "", 200, `"name":"builds"}],"ok":true,"response_metadata":{"next_cursor":""}`},
		{"POST /api/chat.postMessage", `{"channel": "#builds"}`, 200, "no_text"},
		{"POST /api/chat.postMessage", `{"channel": "#builds", "text": "a"}`, 200, `"ts":"1700000000.000100"`},
		{"POST /api/chat.postMessage", `{"channel": "C2", "text": "b", "thread_ts": "1700000000.000100"}`, 200, `"text":"b","thread_ts"`},
		{"POST /api/chat.postMessage", `{"channel": "C2", "text": "c", "thread_ts": "1700000000.0001"}`, 200, `"text":"c","ts"`},
		{"POST /api/chat.delete", `{"channel": "#builds", "ts": "1700000000.000100"}`, 200, "channel_not_found"},
		{"POST /api/chat.delete", `{"channel": "C2", "ts": "1700000000.000100"}`, 200, `"ok":true`},
		{"POST /api/chat.delete", `{"channel": "C2", "ts": "1700000000.000100"}`, 200, "message_not_found"},
	})
}

func TestAFaultAnswersOneRequestWhichIsLogged(t *testing.T) {
	server := NewGitHub()
	server.Fail(Fault(http.StatusBadGateway, "down"))
	checkExchanges(t, server, "token "+Secret, []exchange{
		{"POST /repos/o/r/issues", `{"title": "lost"}`, 502, "down"},
		{"POST /repos/o/r/issues", `{"title": "kept"}`, 201, `"number":1`},
	})
	if calls := server.Calls(); len(calls) != 2 || calls[0].Body["title"] != "lost" {
		t.Errorf("got the calls %v, want both", calls)
	}
}

func TestWebAnswersAsItIsAsked(t *testing.T) {
	checkExchanges(t, Web(), "Bearer "+Secret, []exchange{
		{"GET /echo", "", 200, `"authorization":"Bearer SECRET"`},
		{"PUT /echo", "\xff", 200, `"body":"base64:/w=="`},
		{"GET /answer?status=418&body=tea", "", 418, "tea"},
		{"GET /digest", "", 401, ""},
		{"POST /pages?wrap", `{"page": 2}`, 200, `"cursor":3`},
		{"GET /pages?page=4", "", 200, "[]"},
		{"GET /pages?page=4&end=404", "", 404, "the end"},
	})
}

func git(dir string, args ...string) error {
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@localhost"}, args...)...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0")
	return cmd.Run()
}

func TestTheForgeTakesAPushWithTheTokenAndThenAPullRequest(t *testing.T) {
	dir := t.TempDir()
	forge := NewForge(dir)
	server := httptest.NewServer(forge)
	defer server.Close()
	work := t.TempDir()
	for _, args := range [][]string{{"init", "--bare", dir + "/o/r.git"}, {"init"}, {"commit", "--allow-empty", "-m", "First"}} {
		if err := git(work, args...); err != nil {
			t.Fatalf("git %v: %v", args, err)
		}
	}
	push := func(password string) error {
		remote := "http://" + User + ":" + password + "@" + server.Listener.Addr().String() + "/o/r.git"
		return git(work, "push", remote, "HEAD:refs/heads/main", "HEAD:refs/heads/fix")
	}
	if push("wrong") == nil {
		t.Error("a push with the wrong token is accepted")
	}
	if err := push(Secret); err != nil {
		t.Fatal(err)
	}
	checkExchanges(t, forge, "token "+Secret, []exchange{
		{"POST /repos/o/r/pulls", `{"head": "unpushed", "base": "main"}`, 422, `"field":"head"`},
		{"POST /repos/o/r/pulls", `{"head": "fix", "base": "main"}`, 201, "/o/r/pull/1"},
		{"GET /repos/o/r/pulls?head=o:fix", "", 200, `"number":1`},
		{"GET /repos/o/r/pulls?head=o:main", "", 200, "[]"},
	})
}

func TestTheSSHServerHasItsHostKeyAndItsHomeFolder(t *testing.T) {
	server, err := StartSSH(t.TempDir(), 18022)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	login := server.PasswordLogin()
	hostKey, _, _, _, err := ssh.ParseAuthorizedKey([]byte(login["hostKey"]))
	if err != nil {
		t.Fatal(err)
	}
	client, err := ssh.Dial("tcp", net.JoinHostPort(login["host"], login["port"]), &ssh.ClientConfig{
		User:              login["username"],
		Auth:              []ssh.AuthMethod{ssh.Password(login["password"])},
		HostKeyAlgorithms: []string{hostKey.Type()},
		HostKeyCallback:   ssh.FixedHostKey(hostKey),
	})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	session, err := client.NewSession()
	if err != nil {
		t.Fatal(err)
	}
	if err := session.Run("id -un > ~/user"); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(filepath.Join(server.Home, "user")); string(got) != User+"\n" {
		t.Errorf("got %q, %v; want the name %s", got, err, User)
	}
}
