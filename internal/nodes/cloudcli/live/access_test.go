//go:build cloudcli

package live

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func TestEachWayOfNotGettingInHasItsMessage(t *testing.T) {
	t.Parallel()
	s := ownServer(t)
	u := newUser(t, s)
	u.fails("has no user yet", "project list")
	must(t, s.register()) // Registering works only once, so this shows that nightherd did not register.

	u.connect(s.URL, "a wrong password", "")
	u.lacks(u.fails(`refused the password of the user "operator"`, "project list").Stderr, "a wrong password")
	u.connect(s.URL+"/api", password, "")
	u.fails("must be the server's root URL", "project list")
	for _, key := range []string{"", "ck_wrong-key"} {
		u.connect(s.URL+"/", password, key)
		u.equal(len(u.list("project list")), 0)
		u.fails("an Agent job needs an apiKey made in CloudCLI's settings", "agent run", "projectPath", s.home, "message", "x")
	}
	s.Stop()
	u.fails("no CloudCLI answers at "+s.URL, "project list")
}

// gateway is a reverse proxy under a path prefix, which records each request.
type gateway struct {
	mu       sync.Mutex
	requests []string
	tokens   []string // the tokens that requests carried, in order
	// firstToken, if set, replaces the token of the first login.
	firstToken string
}

func (g *gateway) serve(u *user) string {
	target, _ := url.Parse(u.server.URL)
	forward := http.StripPrefix("/tools/cloud cli", httputil.NewSingleHostReverseProxy(target))
	return u.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		g.requests = append(g.requests, strings.TrimPrefix(r.URL.Path, "/tools/cloud cli"))
		if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
			g.tokens = append(g.tokens, token)
		}
		planted := ""
		if strings.HasSuffix(r.URL.Path, "/login") {
			planted, g.firstToken = g.firstToken, ""
		}
		g.mu.Unlock()
		if planted != "" {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, testenv.JSON(object{"success": true, "token": planted}))
			return
		}
		forward.ServeHTTP(w, r)
	})) + "/tools/cloud%20cli/"
}

func TestAServerUnderAPathPrefixIsCheckedOncePerExecution(t *testing.T) {
	u, g := chatter(t), &gateway{}
	u.connect(g.serve(u), password, u.server.apiKey)
	for range 2 {
		u.flow(step("provider getCapabilities"), step("provider getAuthStatus"))
	}
	once := []string{"/health", "/api/auth/status", "/api/auth/login", "/api/providers/claude/capabilities", "/api/providers/claude/auth/status"}
	u.equal(g.requests, append(once, once...))

	u.want(u.do("conversation send", "projectPath", u.folder(), "message", u.says("Turn.")), "text", "Turn.")
	u.want(u.do("agent run", "projectPath", u.folder(), "message", u.says("Job.")), "text", "Job.")
}

// tokenOfAge signs a token of the given age, as the server would. The server's tokens last seven days.
func tokenOfAge(days int) string {
	encode, issued := base64.RawURLEncoding.EncodeToString, time.Now().AddDate(0, 0, -days)
	claims := testenv.JSON(object{"userId": 1, "username": username, "iat": issued.Unix(), "exp": issued.AddDate(0, 0, 7).Unix()})
	text, mac := encode([]byte(`{"alg":"HS256","typ":"JWT"}`))+"."+encode([]byte(claims)), hmac.New(sha256.New, []byte(jwtSecret))
	mac.Write([]byte(text))
	return text + "." + encode(mac.Sum(nil))
}

func TestOldTokensAreReplaced(t *testing.T) {
	u := chatter(t)
	for days, logins := range map[int]int{5: 1, 8: 2} {
		old := tokenOfAge(days)
		g := &gateway{firstToken: old}
		u.connect(g.serve(u), password, "")
		u.flow(step("project create", "path", u.folder()), step("provider getCapabilities"))
		u.equal(strings.Count(strings.Join(g.requests, " "), "/login"), logins)
		u.equal([]bool{g.tokens[0] == old, g.tokens[1] == old}, []bool{true, false})
	}
}
