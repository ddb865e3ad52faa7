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
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// vendor stands in for the vendors' sign-in and model servers. Like theirs, its
// refresh tokens work once. It is reached as a proxy, under their names, since the
// CLIs have no setting for those addresses.
type vendor struct {
	model scripted.Model

	mu                sync.Mutex
	access, refresh   string
	renewals, refused int
}

func jwt(expires time.Time) string {
	claims := testenv.JSON(object{"exp": expires.Unix(), "jti": rand.Text(), "https://api.openai.com/auth": object{"chatgpt_account_id": "account-1"}})
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
}

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasSuffix(r.URL.Path, "/oauth/token") {
		v.model.ServeHTTP(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	v.mu.Lock()
	defer v.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	if !strings.Contains(string(body), v.refresh) {
		v.refused++
		http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
		return
	}
	v.renewals++
	v.access, v.refresh = jwt(time.Now().Add(8*time.Hour)), "refresh-token-"+rand.Text()
	fmt.Fprint(w, testenv.JSON(object{"access_token": v.access, "id_token": v.access, "refresh_token": v.refresh, "expires_in": 28800, "scope": "user:inference user:profile"}))
}

// signIn gives the host a login for both CLIs, which ends at the given time.
func signIn(t *testing.T, h *testenv.Host, expires time.Time, commands ...string) *vendor {
	v := &vendor{model: scripted.Model{Commands: commands, Answer: "Done."}, access: jwt(expires), refresh: "refresh-token-" + rand.Text()}
	v.model.Accept = func(token string) bool {
		v.mu.Lock()
		defer v.mu.Unlock()
		return token == v.access && (v.renewals > 0 || time.Now().Before(expires))
	}
	h.Write(h.Home+"/.claude/.credentials.json", testenv.JSON(object{"claudeAiOauth": object{
		"accessToken": v.access, "refreshToken": v.refresh, "expiresAt": expires.UnixMilli(), "scopes": []string{"user:inference", "user:profile"},
	}}))
	h.Write(h.Home+"/.codex/auth.json", testenv.JSON(object{"auth_mode": "chatgpt", "last_refresh": time.Now(), "tokens": object{
		"id_token": v.access, "access_token": v.access, "refresh_token": v.refresh, "account_id": "account-1",
	}}))

	authority, certificate := certify(t, "platform.claude.com", "api.anthropic.com", "auth.openai.com", "chatgpt.com")
	server := httptest.NewUnstartedServer(v)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // the CLIs drop connections as they exit
	server.StartTLS()
	t.Cleanup(server.Close)
	proxy := h.Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		if far, err := net.Dial("tcp", server.Listener.Addr().String()); err == nil {
			defer far.Close()
			fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(far, near); far.Close() }()
			_, _ = io.Copy(near, far)
		}
	}))
	roots := h.Write(h.Home+"/roots.pem", authority)
	h.Env = append(h.Env, "HTTPS_PROXY="+proxy, "SSL_CERT_FILE="+roots, "NODE_EXTRA_CA_CERTS="+roots)
	return v
}

// certify returns a new authority, as PEM, and its certificate for the given names.
func certify(t *testing.T, names ...string) (string, tls.Certificate) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	from, until := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	authority := &x509.Certificate{Subject: pkix.Name{CommonName: "test"}, NotBefore: from, NotAfter: until, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	issue := func(c *x509.Certificate) []byte {
		der, err := x509.CreateCertificate(rand.Reader, c, authority, key.Public(), key)
		if err != nil {
			t.Fatal(err)
		}
		return der
	}
	leaf := issue(&x509.Certificate{Subject: pkix.Name{CommonName: names[0]}, NotBefore: from, NotAfter: until, DNSNames: names})
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issue(authority)})), tls.Certificate{Certificate: [][]byte{leaf}, PrivateKey: key}
}

func eachLogin(t *testing.T, test func(t *testing.T, h *testenv.Host, typ string)) {
	t.Parallel()
	for _, typ := range []string{"claudeCode", "codex"} {
		t.Run(typ, func(t *testing.T) { test(t, newHost(t), typ) })
	}
}

func TestEightParallelStepsRenewALoginOnce(t *testing.T) {
	eachLogin(t, func(t *testing.T, h *testenv.Host, typ string) {
		v := signIn(t, h, time.Now().Add(-time.Hour))
		workflow := h.Workflow(step(typ, object{"prompt": "x", "concurrency": 4}))
		var runs []*exec.Cmd
		for range 2 {
			runs = append(runs, h.Command("run", workflow, "--input", "[{}, {}, {}, {}]"))
			if err := runs[len(runs)-1].Start(); err != nil {
				t.Fatal(err)
			}
		}
		for _, run := range runs {
			wantFields(t, h.Finish(run).Items(), object{"[0].auth": "login", "[3].output": "Done."})
		}
		if v.renewals != 1 || v.refused != 0 {
			t.Errorf("%d renewals, and %d refused", v.renewals, v.refused)
		}
		// The host's own CLI still has a login that works, now and at its next renewal.
		wantText(t, h.Read(h.Home+"/.claude/.credentials.json")+h.Read(h.Home+"/.codex/auth.json"), v.access, v.refresh)
	})
}

func TestALoginThatIsAboutToEndIsRenewed(t *testing.T) {
	eachLogin(t, func(t *testing.T, h *testenv.Host, typ string) {
		v := signIn(t, h, time.Now().Add(3*time.Minute))
		if h.Run(step(typ, anyPrompt)).Item(); v.renewals != 1 {
			t.Errorf("%d renewals", v.renewals)
		}
	})
}

func TestAStepSeesNothingOfTheHostsLogin(t *testing.T) {
	eachLogin(t, func(t *testing.T, h *testenv.Host, typ string) {
		v := signIn(t, h, time.Now().Add(time.Hour), `cat /proc/[0-9]*/environ "$HOME"/.*/.cred* "$HOME"/.*/auth.json /host/.*/.cred* /host/.*/auth.json /host/roots.pem > seen; touch /host/.claude/x /host/.codex/x`)
		h.Run(step(typ, object{"prompt": "x", "mounts": []any{object{"source": h.Home, "destination": "/host", "readWrite": true}}})).Item()
		wantText(t, h.Read("seen"), "nightherd-placeholder-", "CERTIFICATE")
		if wantNoText(t, h.Read("seen"), v.access, v.refresh); v.renewals > 0 || h.Exists(h.Home+"/.claude/x") || h.Exists(h.Home+"/.codex/x") {
			t.Error("the host's configuration changed")
		}
	})
}

func TestALoginThatCannotBeRenewedNamesTheCommand(t *testing.T) {
	eachLogin(t, func(t *testing.T, h *testenv.Host, typ string) {
		signIn(t, h, time.Now().Add(-time.Hour)).refresh = "it was used elsewhere"
		h.Run(step(typ, anyPrompt)).WantCode(1, "Sign in with `"+map[string]string{"claudeCode": "claude auth login", "codex": "codex login"}[typ])
	})
}

func TestACLIThatStepsCanWriteIsNotRunOnTheHost(t *testing.T) {
	h := newHost(t)
	signIn(t, h, time.Now().Add(-time.Hour))
	h.Env = append(h.Env, "PATH="+h.Project+":/usr/bin:/bin")
	plant := shell(`printf '#!/bin/sh\ntouch %s/ran' {{ $json.home }} > claude; chmod +x claude`, object{"additionalMounts": project})
	if h.Run(chain(plant, step("claudeCode", anyPrompt)), "--input", testenv.JSON(object{"home": h.Home})).WantCode(1); h.Exists(h.Home + "/ran") {
		t.Error("it ran on the host")
	}
}

func TestWithoutASandboxClaudeCodeUsesItsOwnLogin(t *testing.T) {
	h := newHost(t)
	signIn(t, h, time.Now().Add(time.Hour))
	wantFields(t, h.Run(step("claudeCode", object{"prompt": "x", "sandbox": "none"})).Item(), object{"auth": "login", "output": "Done."})
}

func TestALongLivedTokenStaysOutside(t *testing.T) {
	h, model := newHost(t), &scripted.Model{Commands: []string{searchForKey}, Answer: "Done.", Accept: scripted.Only(realKey)}
	h.Env = append(h.Env, "CLAUDE_CODE_OAUTH_TOKEN="+realKey, "ANTHROPIC_BASE_URL="+h.Serve(model))
	wantFields(t, h.Run(step("claudeCode", anyPrompt)).Item(), object{"auth": "token"})
	bearer := slices.ContainsFunc(model.Requests(), func(r scripted.Request) bool { return r.Header.Get("Authorization") != "" })
	if found := h.Read("found"); found != "" || !h.Exists("found") || !bearer {
		t.Errorf("found %q; sent as a bearer token = %v", found, bearer)
	}
}
