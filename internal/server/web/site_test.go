package web_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/servertest"
	"github.com/nightherd-dev/nightherd/internal/server/web"
)

// testSite is the web page on a port of the loopback, with real parts behind it.
type testSite struct {
	*servertest.Backend
	t      *testing.T
	site   *web.Site
	server *httptest.Server
}

func startSite(t *testing.T) *testSite {
	t.Helper()
	b := servertest.New(t)
	site := web.New(web.Config{
		Executions:     b.Executions,
		Registry:       b.Registry,
		Auth:           b.Auth,
		Budget:         b.Budget,
		Dir:            b.Dir,
		Agents:         b.Services.Agents,
		Vault:          b.Vault,
		Redactor:       b.Redactor,
		Log:            b.Log,
		CookieKey:      func() (*secret.Key, error) { return b.Dir.Key(true) },
		ReportsSandbox: func(nodeType string) bool { return nodeType == "set" },
		Doctor: func(context.Context) []web.Finding {
			return []web.Finding{{Grade: "FAIL", Subject: "sandbox", Text: "It is missing.", Remedy: "install it"}}
		},
		Hosts: []string{"herd.example.com"},
	})
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	return &testSite{Backend: b, t: t, site: site, server: server}
}

// visitor is someone at the site, with the cookie of their session if they have one.
type visitor struct {
	*testSite
	cookie string
}

func (s *testSite) anonymous() visitor { return visitor{testSite: s} }

func (s *testSite) signIn(token string) visitor {
	s.t.Helper()
	return s.withSessionOf(s.anonymous().post("/ui/sign-in", url.Values{"token": {token}}))
}

func (s *testSite) withSessionOf(response *servertest.Response) visitor {
	s.t.Helper()
	cookie, _, _ := strings.Cut(response.Want(303).Header.Get("Set-Cookie"), ";")
	return visitor{testSite: s, cookie: cookie}
}

func (v visitor) get(path string, headers ...string) *servertest.Response {
	v.t.Helper()
	return servertest.Send(v.t, "GET", v.server.URL+path, "", append(headers, "Cookie", v.cookie)...)
}

func (v visitor) post(path string, form url.Values, headers ...string) *servertest.Response {
	v.t.Helper()
	headers = append(headers, "Cookie", v.cookie, "Content-Type", "application/x-www-form-urlencoded")
	return servertest.Send(v.t, "POST", v.server.URL+path, form.Encode(), headers...)
}

func TestTheSignInLinkWorksOnce(t *testing.T) {
	s := startSite(t)
	link := s.site.NewSignInLink(s.server.Listener.Addr().(*net.TCPAddr))
	servertest.Send(t, "GET", link+"x", "").Want(401)
	servertest.Send(t, "HEAD", link, "").Want(401)
	root := s.withSessionOf(servertest.Send(t, "GET", link, ""))
	root.get("/ui/").Want(200, "root · admin")
	servertest.Send(t, "GET", link, "").Want(401, "has been used")
}

func TestASessionEndsWithItsTokenAndCannotBeAltered(t *testing.T) {
	s := startSite(t)
	s.anonymous().get("/ui/workflows").Want(401, `name="next" value="/ui/workflows"`)
	s.anonymous().post("/ui/sign-in", url.Values{"token": {"wrong"}}).Want(401, "That token is wrong")

	ada := s.signIn(s.Token("ada", auth.Viewer))
	ada.get("/ui/").Want(200, "ada · viewer")
	visitor{testSite: s, cookie: ada.cookie + "AAAA"}.get("/ui/").Want(401)
	s.Must(s.Auth.RevokeToken(t.Context(), "ada"))
	ada.get("/ui/").Want(401)
}

func TestTheSessionsCookieHidesTheTokenAndIsNotSentToWebhooks(t *testing.T) {
	s := startSite(t)
	response := s.anonymous().post("/ui/sign-in", url.Values{"token": {servertest.RootToken}}, "X-Forwarded-Proto", "https")
	cookie, err := http.ParseSetCookie(response.Header.Get("Set-Cookie"))
	s.Must(err)
	if cookie.Path != "/ui/" || !cookie.HttpOnly || !cookie.Secure || strings.Contains(cookie.Value, servertest.RootToken) {
		t.Errorf("the cookie is %v", cookie)
	}
}

func TestSigningInLeadsOnlyToTheSitesOwnPages(t *testing.T) {
	s := startSite(t)
	for next, want := range map[string]string{
		"/ui/executions?status=error": "/ui/executions?status=error",
		"https://example.com/ui/":     "/ui/",
		"//example.com/../ui/x":       "/ui/",
		"/ui/../webhook/orders":       "/ui/",
		`/ui/..\webhook/orders`:       "/ui/",
		"/ui/enter?code=x":            "/ui/",
	} {
		form := url.Values{"token": {servertest.RootToken}, "next": {next}}
		s.anonymous().post("/ui/sign-in", form).Want(303).WantHeader("Location", want)
	}
}

func TestOtherSitesAndHostNamesAreRefused(t *testing.T) {
	s := startSite(t)
	for host, want := range map[string]int{"example.com": 421, "HERD.example.com": 200, "localhost:1": 200, "[::1]:1": 200} {
		s.anonymous().get("/", "Host", host).Want(want)
	}
	root := s.signIn(servertest.RootToken)
	form := url.Values{"text": {servertest.PassOn}}
	root.post("/ui/import", form, "Sec-Fetch-Site", "cross-site").Want(403)
	root.post("/ui/import", form, "Sec-Fetch-Site", "same-origin").Want(303)
}

func TestAViewerIsOfferedNoButtonsAndAnAuthorSeesNothingOfOthers(t *testing.T) {
	s := startSite(t)
	s.Put("asks", servertest.Ask)
	s.Put("orders", servertest.Webhook("hard-to-guess"))
	page := "/ui/executions/" + s.Run("asks", "{}", execution.Waiting)

	viewer := s.signIn(s.Token("viv", auth.Viewer))
	viewer.get(page).Want(200).Without(`id="cancel"`)
	viewer.get(page+"/review").Want(200, "may look, but not decide").Without(`id="approve"`)
	viewer.get("/ui/workflows/orders").Want(200, "<code>POST</code>").Without("hard-to-guess", `id="run"`)
	viewer.post(page+"/cancel", nil).Want(403)
	viewer.get("/ui/credentials").Want(403)

	author := s.signIn(s.Token("ada", auth.Author))
	for _, path := range []string{"/ui/", "/ui/executions", "/ui/workflows"} {
		viewer.get(path).Want(200, "asks")
		author.get(path).Want(200).Without("asks")
	}
	for _, path := range []string{page, page + "/review", page + "/events", page + "/file?name=x", "/ui/workflows/asks"} {
		author.get(path).Want(404)
	}
}
