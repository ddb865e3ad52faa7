package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// asksFirst is a workflow that waits for a decision.
const asksFirst = `{"name": "asks", "nodes": [{"name": "Ask", "type": "approval", "parameters": {"message": "Shall I?"}}]}`

// visitor is someone at the web page, without a browser.
type visitor struct {
	*testenv.Server
	cookie string
}

func (v visitor) get(path string) *testenv.Reply { return v.Send("GET", path, "", "Cookie", v.cookie) }

func (v visitor) post(path string, form url.Values, headers ...string) *testenv.Reply {
	return v.Send("POST", path, form.Encode(), append([]string{"Cookie", v.cookie, "Content-Type", "application/x-www-form-urlencoded"}, headers...)...)
}

func cookieOf(r *testenv.Reply) string {
	cookie, _, _ := strings.Cut(r.Want(303).Header.Get("Set-Cookie"), ";")
	return cookie
}

func visit(s *testenv.Server, token string) visitor {
	return visitor{s, cookieOf(visitor{Server: s}.post("/ui/sign-in", url.Values{"token": {token}}))}
}

func newToken(h *testenv.Host, name, role string) string {
	return strings.TrimSpace(h.Nightherd("tokens", "create", name, "--role", role).WantCode(0).Stdout)
}

// startServed starts a workflow through the API, and returns the execution's id.
func startServed(s *testenv.Server, workflow string, input any) string {
	var started struct{ ID string }
	s.API("POST", "/executions", testenv.JSON(object{"workflow": workflow, "input": input})).Want(201).Decode(&started)
	return started.ID
}

func TestPagesNeedASignInWhoseLinkWorksOnce(t *testing.T) {
	h := newHost(t)
	s := h.StartServer()
	link := strings.TrimPrefix(s.Link, s.URL)
	wantText(t, s.Send("GET", "/", "").Want(200, "Sign in").Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	s.Send("GET", "/ui/executions?status=error", "").Want(401, `name="next" value="/ui/executions?status=error"`)
	s.Send("GET", link+"X", "").Want(401)
	entered := s.Send("GET", link, "")
	wantText(t, entered.Header.Get("Set-Cookie"), "HttpOnly", "SameSite=Lax", "Path=/ui/;")
	wantNoText(t, entered.Header, s.Token)
	s.Send("GET", link, "").Want(401, "has been used")
	wantNoText(t, s.Log(), link)

	root := visitor{s, cookieOf(entered)}
	root.get("/ui/").Want(200, "Nothing needs you")
	root.get("/api/v1/workflows").Want(401)
	visitor{s, root.cookie[:len(root.cookie)-4]}.get("/ui/").Want(401)
	root.post("/ui/sign-in", url.Values{"token": {"nh_wrong"}}).Want(401, "is wrong")
	for next, want := range map[string]string{"/ui/workers": "/ui/workers", "//example.com/ui/": "/ui/", "/ui/../webhook/x": "/ui/", `/ui/..\x`: "/ui/"} {
		if got := root.post("/ui/sign-in", url.Values{"token": {s.Token}, "next": {next}}).Want(303).Header.Get("Location"); got != want {
			t.Errorf("signing in for %s leads to %s, want %s", next, got, want)
		}
	}

	viewer := visit(s, newToken(h, "vera", "viewer"))
	viewer.get("/ui/").Want(200)
	s.API("DELETE", "/tokens/vera", "").Want(204)
	viewer.get("/ui/").Want(401)
}

func TestGuessingAShortTokenLocksOutOnlyThat(t *testing.T) {
	h := newHost(t)
	issued := newToken(h, "ada", "admin")
	h.Env = append(h.Env, "NIGHTHERD_TOKEN=sesame")
	s := h.StartServer()
	signedIn := visit(s, "sesame")
	testenv.Await(t, "guesses to be refused", func() bool {
		return signedIn.post("/ui/sign-in", url.Values{"token": {"barley"}}).Status == 429 &&
			s.API("GET", "/workflows", "", "Authorization", "Bearer sesame").Status == 429
	})
	signedIn.get("/ui/").Want(200)
	visit(s, issued).get("/ui/").Want(200)
	s.API("GET", "/workflows", "", "Authorization", "Bearer "+issued).Want(200)
}

func TestPagesRefuseOtherSitesAndHostNames(t *testing.T) {
	s := newHost(t).StartServer("--web-host", "herd.example.com")
	root := visit(s, s.Token)
	form := url.Values{"text": {asksFirst}}
	root.post("/ui/import", form, "Sec-Fetch-Site", "same-site").Want(403)
	root.post("/ui/import", form, "Origin", "http://example.com").Want(403)
	s.API("GET", "/workflows/asks", "").Want(404)
	root.post("/ui/import", form, "Origin", s.URL).Want(303)

	for host, want := range map[string]int{"other.example.com": 421, "herd.example.com": 200, "localhost:1": 200, "[::1]:1": 200} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL, nil)
		request.Host = host // only the header: the connection is to the server
		response, err := http.DefaultTransport.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		if body, _ := io.ReadAll(response.Body); response.Body.Close() != nil || response.StatusCode != want {
			t.Errorf("at %s the status is %d, want %d: %.200s", host, response.StatusCode, want, body)
		}
	}
}

func TestPagesKeepToTheRoles(t *testing.T) {
	h := newHost(t)
	s := h.StartServer()
	s.API("PUT", "/workflows/asks", asksFirst).Want(200)
	id := startServed(s, "asks", object{})
	s.AwaitStatus(id, "waiting")
	page := "/ui/executions/" + id
	viewer, author, operator := visit(s, newToken(h, "v", "viewer")), visit(s, newToken(h, "a", "author")), visit(s, newToken(h, "o", "operator"))
	approval := regexp.MustCompile(`name="approval" value="(.*?)"`).FindStringSubmatch(operator.get(page+"/review").Want(200, `name="approval"`).Body)[1]
	yes := url.Values{"approval": {approval}, "choice": {"approve"}}

	for _, path := range []string{page + "/decide", page + "/cancel", page + "/resume", page + "/again", "/ui/workflows/asks/run", "/ui/workflows/asks/switch"} {
		viewer.post(path, yes).Want(403)
		author.post(path, yes).Want(404)
	}
	for _, path := range []string{page, page + "/review", page + "/events", page + "/steps/1", page + "/file?name=x", "/ui/workflows/asks"} {
		author.get(path).Want(404)
	}
	for _, path := range []string{"/ui/", "/ui/executions", "/ui/workflows"} {
		viewer.get(path).Want(200, "asks")
		wantNoText(t, author.get(path).Want(200).Body, "asks")
	}
	for _, path := range []string{"/ui/credentials", "/ui/doctor", "/ui/import"} {
		operator.get(path).Want(403)
		operator.post(path, nil).Want(403)
	}
	author.get("/ui/workers").Want(403)
	wantText(t, author.post("/ui/import", url.Values{"text": {asksFirst}}).Want(303).Header.Get("Location"), "/a~asks")

	operator.post(page+"/decide", url.Values{"approval": {id}, "choice": {"approve"}}).Want(404)
	operator.post(page+"/decide", yes).Want(303)
	wantFields(t, s.AwaitStatus(id, "success"), object{"approvals[0].decision.by": "o"})
	operator.post(page+"/decide", yes).Want(409)
}

func TestPagesRejectAChangeForGoodDespiteAComment(t *testing.T) {
	r := newRepo(t)
	r.login(scripted.Cases{{Model: &scripted.Model{Commands: []string{solve}, Answer: "Done."}}})
	s := r.StartServer()
	fix, _ := shipped.Text("fix")
	s.API("PUT", "/workflows/fix", fix).Want(200)
	id := startServed(s, "fix", object{"task": "Make it 42", "verify": runTest, "agents": []string{"claude"}, "approve": true})
	approval := fmt.Sprint(s.AwaitStatus(id, "waiting")["approvals"].([]any)[0].(object)["id"])
	root, decide := visit(s, s.Token), "/ui/executions/"+id+"/decide"
	root.post(decide, url.Values{"approval": {approval}, "choice": {"send-back"}, "comment": {" "}}).Want(422, "what the agent is to do")
	root.post(decide, url.Values{"approval": {approval}, "choice": {"reject"}, "comment": {"No."}}).Want(303)
	wantText(t, s.AwaitStatus(id, "error")["detail"], "rejected by root")
	r.wantNoBranch()
}

func TestPagesTakeNoWebhookBodyForAVerdict(t *testing.T) {
	s := newHost(t).StartServer()
	s.API("PUT", "/workflows/asks", chain(step("webhook", object{"path": "in", "httpMethod": "POST"}), step("code", object{"jsCode": "return [$json.body]"}),
		step("approval", object{"details": "={{ $json.patch }}"}))).Want(200)
	id := s.Send("POST", "/webhook/in", testenv.JSON(object{
		"change": object{"diff": ""}, "after": object{"passed": true}, "sandbox": object{"level": "paranoid"}, "patch": "Look:\ndiff --git a/f b/f\n@@ -0,0 +1 @@\n+new\n",
	})).Execution()
	s.AwaitStatus(id, "waiting")
	root := visit(s, s.Token)
	wantNoText(t, root.get("/ui/executions/"+id+"/review").Want(200, "Look:", `<p class="add" data-n="1">new</p>`).Body, "Passed", "Send back")
	wantNoText(t, root.get("/ui/executions/"+id+"/steps/2").Want(200, "paranoid").Body, "Enforced")
}

func TestPagesFilterAndPageExecutions(t *testing.T) {
	s := newHost(t).StartServer()
	root := visit(s, s.Token)
	s.API("PUT", "/workflows/quick", passOn).Want(200)
	first := startServed(s, "quick", object{"n": "the first input"})
	s.AwaitStatus(first, "success")
	for range 50 {
		startServed(s, "quick", object{})
	}
	newest := root.get("/ui/executions?workflow=quick").Want(200, `rel="next"`).Body
	wantNoText(t, newest, first)
	older := strings.ReplaceAll(regexp.MustCompile(`rel="next" href="(.*?)"`).FindStringSubmatch(newest)[1], "&amp;", "&")
	if body := root.get(older).Want(200, first).Body; strings.Count(body, `class="execution"`) != 1 {
		t.Errorf("the second page is not the first execution alone:\n%s", body)
	}
	root.get("/ui/executions?from=2001-01-01&to=2999-01-01&status=success").Want(200, `class="execution"`)
	for _, query := range []string{"workflow=other", "status=error", "from=2999-01-01", "to=2001-01-01"} {
		root.get("/ui/executions?"+query).Want(200, "None matches")
	}
	root.get("/ui/executions?from=yesterday").Want(400, "expected a date")

	again := strings.TrimPrefix(root.post("/ui/executions/"+first+"/again", nil).Want(303).Header.Get("Location"), "/ui/executions/")
	if wantFields(t, s.AwaitStatus(again, "success"), object{"items[0].n": "the first input"}); again == first {
		t.Error("running again made no new execution")
	}
}

func TestPagesServeNoFileAsActiveContentAndNoSecret(t *testing.T) {
	h := newHost(t)
	s := h.StartServer()
	root := visit(s, s.Token)
	root.post("/ui/credentials", url.Values{"name": {"key"}, "type": {"anthropicApi"}, "field.apiKey": {realKey}}).Want(303)
	wantNoText(t, root.post("/ui/credentials", url.Values{"name": {""}, "type": {"anthropicApi"}, "field.apiKey": {realKey}}).Want(422).Body, realKey)
	wantNoText(t, root.get("/ui/credentials?type=anthropicApi&name=key").Want(200, "<b>key</b>").Body, realKey)

	s.API("PUT", "/workflows/quick", passOn).Want(200)
	id := startServed(s, "quick", object{"pasted": realKey})
	s.AwaitStatus(id, "success")
	page := "/ui/executions/" + id
	wantNoText(t, root.get(page+"/steps/1").Want(200, "pasted").Body, realKey)
	for name, file := range map[string][2]string{
		"page.html": {"<html><script>alert(1)</script>", "application/octet-stream"},
		"a.svg":     {`<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>`, "application/octet-stream"},
		"shot":      {"\x89PNG\r\n\x1a\n", "image/png"},
	} {
		h.Write(h.State+"/executions/"+id+"/"+name, file[0])
		header := root.get(page+"/file?name="+name).Want(200, file[0]).Header
		wantText(t, header, "Content-Type:["+file[1]+"]", "default-src 'none'; sandbox", "nosniff")
	}
	root.get(page + "/file?name=../../token").Want(404)
	root.post("/ui/credentials/delete", url.Values{"name": {"key"}}).Want(303)
	root.get("/ui/credentials").Want(200, "There is none yet")
}
