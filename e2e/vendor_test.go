package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// vendor stands in for the vendors' sign-in and model servers. Like theirs, its refresh tokens
// work once. It is reached through a proxy, under their names, since the CLIs have no setting
// for those addresses.
type vendor struct {
	t     *testing.T
	host  *testenv.Host
	model scripted.Model

	mu              sync.Mutex
	access, refresh string
	// accessEnds is when the vendor stops accepting the access token.
	accessEnds        time.Time
	renewals, refused int
	// signInFailures is how many more renewals meet an outage.
	signInFailures int
	// workspace is the server that ChatGPT names for the account, and region is its region.
	workspace, region string
	// beforeCall, if set, is called with the lock held for each model call that has a valid
	// token. It may return a reply to give instead of the model's.
	beforeCall func(*http.Request) http.Handler
}

func jwt(expires time.Time) string {
	account := object{"chatgpt_account_id": "account-1"}
	claims := testenv.JSON(object{"exp": expires.Unix(), "jti": rand.Text(), "https://api.openai.com/auth": account})
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
}

func jsonReply(status int, body object) refusal { return refusal{status, nil, testenv.JSON(body)} }

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v.mu.Lock()
	reply := v.replyTo(r)
	v.mu.Unlock()
	reply.ServeHTTP(w, r)
}

func (v *vendor) replyTo(r *http.Request) http.Handler {
	path := r.URL.Path
	isModelCall := r.Method == http.MethodPost && (strings.HasSuffix(path, "/messages") || strings.HasSuffix(path, "/responses"))
	switch {
	case strings.HasSuffix(path, "/oauth/token"):
		return v.renew(r)
	case r.Header.Get("Authorization") != "Bearer "+v.access || time.Now().After(v.accessEnds):
		failure := object{"type": "authentication_error", "message": "The token is not valid."}
		return jsonReply(http.StatusUnauthorized, object{"error": failure})
	case path == "/api/oauth/profile":
		return jsonReply(http.StatusOK, object{
			"account": object{"uuid": "user-1", "email": "user@example.com", "created_at": "2025-01-01T00:00:00Z"},
			"organization": object{
				"uuid": "account-1", "organization_type": "claude_max", "rate_limit_tier": "default_claude_max_5x",
				"billing_type": "stripe_subscription", "subscription_created_at": "2025-01-01T00:00:00Z",
			},
		})
	case path == "/backend-api/wham/accounts/check":
		account := object{"id": "account-1", "workspace_backend_origin": v.workspace, "account_routing_override": v.region}
		return jsonReply(http.StatusOK, object{"accounts": []object{account}})
	case isModelCall && v.beforeCall != nil:
		if instead := v.beforeCall(r); instead != nil {
			return instead
		}
	}
	return &v.model
}

func (v *vendor) renew(r *http.Request) http.Handler {
	body, _ := io.ReadAll(r.Body)
	if v.signInFailures > 0 {
		v.signInFailures--
		return jsonReply(http.StatusServiceUnavailable, object{})
	}
	if !strings.Contains(string(body), v.refresh) {
		v.refused++
		return jsonReply(http.StatusBadRequest, object{"error": "invalid_grant"})
	}
	const lifetime = 8 * time.Hour
	v.renewals++
	v.accessEnds = time.Now().Add(lifetime)
	v.access = jwt(v.accessEnds)
	v.refresh = "refresh-token-" + rand.Text()
	return jsonReply(http.StatusOK, object{
		"access_token": v.access, "id_token": v.access, "refresh_token": v.refresh,
		"expires_in": lifetime.Seconds(), "scope": "user:inference user:profile",
	})
}

// revoke ends the access token early. The host's files still say that it is valid.
func (v *vendor) revoke() { v.accessEnds = time.Now() }

// endAt gives both CLIs an access token that ends at the given time, as if the hours had passed.
func (v *vendor) endAt(expires time.Time) {
	v.access = jwt(expires)
	v.accessEnds = expires
	v.replaceFile("/.claude/.credentials.json", object{"claudeAiOauth": object{
		"accessToken": v.access, "refreshToken": v.refresh, "expiresAt": expires.UnixMilli(),
		"scopes": []string{"user:inference", "user:profile"}, "subscriptionType": "max", "rateLimitTier": "default_claude_max_5x",
	}})
	v.replaceFile("/.codex/auth.json", object{"auth_mode": "chatgpt", "last_refresh": time.Now(), "tokens": object{
		"id_token": v.access, "access_token": v.access, "refresh_token": v.refresh, "account_id": "account-1",
	}})
}

// replaceFile replaces a file below the home folder in one step, as the CLIs do.
func (v *vendor) replaceFile(name string, content object) {
	path := v.host.Home + name
	if err := os.Rename(v.host.Write(path+".new", testenv.JSON(content)), path); err != nil {
		v.t.Error(err)
	}
}

// signIn gives the host a login for both CLIs, which ends at the given time.
func signIn(t *testing.T, h *testenv.Host, expires time.Time, commands ...string) *vendor {
	v := &vendor{
		t:         t,
		host:      h,
		model:     scripted.Model{Commands: commands, Answer: "Done."},
		refresh:   "refresh-token-" + rand.Text(),
		workspace: "NO_CONSTRAINT",
		region:    "NO_CONSTRAINT",
	}
	v.endAt(expires)

	authority, certificate := certify(t, "platform.claude.com", "api.anthropic.com", "auth.openai.com", "chatgpt.com", "us.chatgpt.com")
	server := httptest.NewUnstartedServer(v)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // the CLIs drop connections as they exit
	server.StartTLS()
	t.Cleanup(server.Close)
	roots := h.Write(h.Home+"/roots.pem", authority)
	h.Env = append(h.Env, "HTTPS_PROXY="+h.Serve(tunnelTo(server)), "SSL_CERT_FILE="+roots, "NODE_EXTRA_CA_CERTS="+roots)
	return v
}

// tunnelTo returns a proxy whose every tunnel leads to one server.
func tunnelTo(server *httptest.Server) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		far, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			return
		}
		defer far.Close()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(far, near)
			far.Close()
		}()
		_, _ = io.Copy(near, far)
	}
}

// runInShell runs one turn of the real CLI as the user does, without nightherd. That leaves a used home folder.
func runInShell(t *testing.T, h *testenv.Host, typ string) {
	t.Helper()
	args := []string{"claude", "--print", "Say something."}
	if typ == "codex" {
		args = []string{"codex", "exec", "--skip-git-repo-check", "--disable", "plugins", "--disable", "apps", "Say something."}
		args = append(args, "--config", "analytics.enabled=false", "--disable", "enable_request_compression")
	}
	run := func() ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), testenv.AgentsDir()+"/"+args[0], args[1:]...)
		cmd.Dir = t.TempDir()
		cmd.Env = append([]string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "NO_PROXY=127.0.0.1"}, h.Env...)
		return cmd.CombinedOutput()
	}
	out, err := run()
	// Codex by itself sometimes fails in this way if its token is refused while it starts. A dead login would fail again.
	if strings.Contains(string(out), "application network permission was revoked") {
		out, err = run()
	}
	if err != nil || !strings.Contains(string(out), "Done.") {
		t.Fatalf("%s in the user's shell: %v\n%.3000s", args[0], err, out)
	}
}

// certify returns a new authority, as PEM, and its certificate for the given names.
func certify(t *testing.T, names ...string) (string, tls.Certificate) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	from, until := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	authority := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "test"},
		NotBefore:             from,
		NotAfter:              until,
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
	issue := func(c *x509.Certificate) []byte {
		der, err := x509.CreateCertificate(rand.Reader, c, authority, key.Public(), key)
		if err != nil {
			t.Fatal(err)
		}
		return der
	}
	leaf := issue(&x509.Certificate{Subject: pkix.Name{CommonName: names[0]}, NotBefore: from, NotAfter: until, DNSNames: names})
	root := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issue(authority)})
	return string(root), tls.Certificate{Certificate: [][]byte{leaf}, PrivateKey: key}
}
