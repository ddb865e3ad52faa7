package cloudcli

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

// The tests in this package use a stub server, to force faults that the real server cannot be made
// to produce. The tests against the real server are in internal/nodes/cloudcli/live.

const (
	stubPassword = "the-password"
	stubKey      = "the-api-key"
	stubToken    = "the-login-token"
)

type routes map[string]http.HandlerFunc

func reply(status int, mediaType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", mediaType)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func replyJSON(body string) http.HandlerFunc {
	return reply(http.StatusOK, "application/json; charset=utf-8", body)
}

// stub returns a client of a server that has the given routes, and lets it log in.
func stub(t *testing.T, own routes) *Client {
	t.Helper()
	all := routes{
		"/health":          replyJSON(`{"status": "ok", "version": "1.37.3"}`),
		"/api/auth/status": replyJSON(`{"needsSetup": false}`),
		"/api/auth/login":  replyJSON(`{"success": true, "token": "` + stubToken + `"}`),
	}
	mux := http.NewServeMux()
	maps.Copy(all, own)
	for path, handler := range all {
		mux.Handle(path, handler)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	c := New(Credential{BaseURL: server.URL, Username: "me", Password: stubPassword, APIKey: stubKey}, &sync.Map{})
	c.timeouts.trailingFrames = 20 * time.Millisecond
	c.timeouts.agentStart = time.Hour
	return c
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want one with %q", err, part)
		}
	}
}
