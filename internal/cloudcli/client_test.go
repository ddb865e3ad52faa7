package cloudcli

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func isUnknown(err error) bool {
	_, ok := errors.AsType[*UnknownOutcomeError](err)
	return ok
}

func redirect(target string, status int) http.HandlerFunc {
	return http.RedirectHandler(target, status).ServeHTTP
}

func TestThePasswordGoesOnlyToAFitServer(t *testing.T) {
	t.Parallel()
	health := func(version string) http.HandlerFunc {
		return replyJSON(`{"status": "ok", "version": "` + version + `"}`)
	}
	for want, handler := range map[string]http.HandlerFunc{
		"is version 1.37.2; nightherd needs 1.37.3": health("1.37.2"),
		"is version 1.9.99":                         health("1.9.99"),
		"does not give its version":                 health(""),
		"the reply is not CloudCLI's":               replyJSON(`{"healthy": true}`),
		`an HTML page titled "Sign in & go"`:        reply(200, "text/html", "<html><title> Sign in &amp; go </title>"),
		"HTTP 502, probably from a proxy":           reply(502, "text/html", "<html>Bad Gateway"),
		"text/plain with HTTP 404":                  http.NotFound,
		"redirects to https://sso.example/login,":   redirect("https://sso.example/login?state=x", http.StatusFound),
	} {
		login := func(http.ResponseWriter, *http.Request) { t.Errorf("%s: the password was sent", want) }
		c := stub(t, routes{"/health": handler, "/api/auth/login": login})
		wantError(t, c.Connect(t.Context()), want)
	}
	for _, version := range []string{"1.37.3", "1.37.10", "v1.100.0", "2.0.0-beta.1"} {
		if err := stub(t, routes{"/health": health(version)}).Connect(t.Context()); err != nil {
			t.Errorf("%s: %v", version, err)
		}
	}
}

func TestCredentialsFollowNoRedirectToAnotherOrigin(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("%s reached the other server", r.URL)
	}))
	defer other.Close()
	away := redirect(other.URL+"/x", http.StatusTemporaryRedirect)

	wantError(t, stub(t, routes{"/api/auth/login": away}).Connect(t.Context()), "redirects to "+other.URL)
	c := stub(t, routes{
		"/away":      away,
		"/ws":        away,
		"/api/agent": away,
		"/old":       redirect("/new", http.StatusMovedPermanently),
		"/new":       replyJSON(`[]`),
	})
	_, err := c.Get(t.Context(), "/away", nil)
	wantError(t, err, "redirects to")
	_, _, err = c.Download(t.Context(), Request{Method: http.MethodGet, Path: "/away"})
	wantError(t, err, "redirects to")
	_, err = c.Job(t.Context(), nil, nil, Watch{})
	wantError(t, err, "redirects to")
	_, err = c.Chat(t.Context(), Turn{})
	wantError(t, err, "HTTP 307")

	if _, err := c.Get(t.Context(), "/old", nil); err != nil {
		t.Errorf("a redirect within the server: %v", err)
	}
	// Following this redirect would turn the DELETE into a GET, which would look like success.
	_, err = c.JSON(t.Context(), Request{Method: http.MethodDelete, Path: "/old"})
	wantError(t, err, "redirects to")
}

func TestEveryShapeOfFailureIsOne(t *testing.T) {
	t.Parallel()
	const nestedError = `{"success": false, "error": {"code": "MERGE", "message": "Conflict", "details": ["a.txt"]}}`
	for want, handler := range map[string]http.HandlerFunc{
		`GET /x: Conflict: ["a.txt"] (MERGE, HTTP 409)`: reply(409, "application/json", nestedError),
		"GET /x: Git failed: Not a repository":          replyJSON(`{"error": "Git failed", "details": "Not a repository"}`),
		"GET /x: the server gave no reason":             replyJSON(`{"success": false}`),
		"GET /x: the server gave no reason (HTTP 500)":  reply(500, "application/json", `[]`),
		"either the server has no such route":           reply(200, "text/html", "<html>"),
		"not valid JSON":                                replyJSON(`{"half":`),
		"nest more than":                                replyJSON(strings.Repeat("[", 10_000)),
		"larger than the limit of 64 MiB":               replyJSON(`"` + strings.Repeat("x", MaxReply) + `"`),
	} {
		_, err := stub(t, routes{"/x": handler}).Get(t.Context(), "/x", nil)
		wantError(t, err, want)
		if isUnknown(err) {
			t.Errorf("%v: a read is never of unknown outcome", err)
		}
	}
}

func TestAChangeIsSentOnce(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]http.HandlerFunc{
		"the connection drops": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"a proxy gives up":     reply(http.StatusGatewayTimeout, "text/html", "<html>"),
	} {
		var calls atomic.Int32
		c := stub(t, routes{"/clone": func(w http.ResponseWriter, r *http.Request) { calls.Add(1); handler(w, r) }})
		// Logging in leaves a connection open, on which net/http would repeat a GET.
		clone := Request{Method: http.MethodGet, Path: "/clone", Query: url.Values{"token": {"in-the-query"}}, Effect: Changes}
		_, err := c.JSON(t.Context(), clone)
		if !isUnknown(err) || calls.Load() != 1 || strings.Contains(err.Error(), "in-the-query") {
			t.Errorf("%s: sent %d times, with the error %v", name, calls.Load(), err)
		}
	}
}

func TestRequestsShareOneLogin(t *testing.T) {
	t.Parallel()
	var logins atomic.Int32
	c := stub(t, routes{
		"/api/auth/login": func(w http.ResponseWriter, r *http.Request) {
			replyJSON(fmt.Sprintf(`{"token": "token-%d"}`, logins.Add(1)))(w, r)
		},
		"/x": func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == "Bearer token-1" {
				w.Header().Set("X-Auth-Error", "session-expired")
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			replyJSON(`{}`)(w, r)
		},
	})
	var running sync.WaitGroup
	for range 20 {
		running.Go(func() {
			if _, err := c.Get(t.Context(), "/x", nil); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	if logins.Load() != 2 {
		t.Errorf("logged in %d times, want once and once more for the expired token", logins.Load())
	}
}

func TestABrowserTokenIsFoundAgainWhenItChanges(t *testing.T) {
	t.Parallel()
	var lookups atomic.Int32
	c := stub(t, routes{
		"/api/providers/claude/mcp/servers": func(w http.ResponseWriter, r *http.Request) {
			const servers = `{"servers": [
				{"name": "other", "env": {%[1]q: "wrong"}},
				{"name": "cloudcli-browser", "env": {%[1]q: "browser-%d"}}
			]}`
			replyJSON(fmt.Sprintf(servers, browserTokenVariable, lookups.Add(1)))(w, r)
		},
		"/tool": func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer browser-2" || r.Header.Get("X-Api-Key") != stubKey {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			replyJSON(`{}`)(w, r)
		},
	})
	for range 3 {
		if _, err := c.JSON(t.Context(), Request{Method: http.MethodPost, Path: "/tool", Auth: Browser}); err != nil {
			t.Fatal(err)
		}
	}
	if got := c.Scrubber(nil).Text("browser-1 browser-2"); lookups.Load() != 2 || got != "[redacted] [redacted]" {
		t.Errorf("%d lookups, and the tokens read %q", lookups.Load(), got)
	}
}

func TestPropertyAFormArrivesAsItWasGiven(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		name := "n" + strings.ReplaceAll(random.Text(r), "/", "")
		content, field := random.Text(r), random.Text(r)
		req := httptest.NewRequest(http.MethodPost, "/", nil)
		req.ContentLength = 0
		badType := "image/png\r\nX-Injected: " + random.Text(r)
		upload := Upload{Field: "files", Name: name, MIMEType: badType, Content: strings.NewReader(content), Size: int64(len(content))}
		form := Form{Fields: [][2]string{{"f", field}}, Files: []Upload{upload}}
		form.attach(req)
		body, _ := io.ReadAll(req.Body)
		req.Body = io.NopCloser(strings.NewReader(string(body)))
		file, header, err := req.FormFile("files")
		if err != nil {
			t.Fatalf("%q: %v", body, err)
		}
		got, _ := io.ReadAll(file)
		unchanged := header.Filename == name && string(got) == content && req.FormValue("f") == field
		if !unchanged || len(header.Header) != 2 || req.ContentLength != int64(len(body)) {
			t.Fatalf("%q with %q and %q was sent as %q", name, content, field, body)
		}
	}
}

func TestPropertyEventsSurviveAnyFraming(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(2, 2))
	for range 300 {
		end := []string{"\n", "\r\n"}[r.IntN(2)]
		var stream strings.Builder
		var want, got []string
		for i := range 1 + r.IntN(5) {
			name := []string{"", "result"}[r.IntN(2)]
			data := value.NewObject("n", value.Int(i), "v", random.Value(r, 2))
			want = append(want, name+value.JSON(data))
			if name != "" {
				stream.WriteString("event: " + name + end)
			}
			stream.WriteString([]string{"", ": keep-alive" + end, "id: 7" + end}[r.IntN(3)])
			oneOrTwoLines := strings.Replace(value.JSON(data), ",", ","+end+"data: ", r.IntN(2))
			stream.WriteString("data:" + oneOrTwoLines + strings.Repeat(end, 2+r.IntN(2)))
		}
		take := func(name string, data *value.Object) bool {
			got = append(got, name+value.JSON(data))
			return len(got) == len(want)
		}
		err := readEvents(iotest.OneByteReader(strings.NewReader(stream.String())), take)
		if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%q gave %q, %v", stream.String(), got, err)
		}
		got = nil
		whole := strings.TrimRight(stream.String(), end)
		if readEvents(strings.NewReader(whole[:r.IntN(len(whole))]), take) == nil {
			t.Fatalf("a part of %q passed for all of it", whole)
		}
	}
}

func TestALongEventIsReadAndAnEndlessOneRefused(t *testing.T) {
	t.Parallel()
	for size, want := range map[int]error{4 << 20: nil, MaxReply: ErrTooLarge} {
		stream := `data: {"a": "` + strings.Repeat("x", size) + "\"}\n\n"
		err := readEvents(strings.NewReader(stream), func(string, *value.Object) bool { return true })
		if !errors.Is(err, want) {
			t.Errorf("%d bytes: %v, want %v", size, err, want)
		}
	}
}
