//go:build browser

package e2e

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// The subtests share one server, and each has its own workflows.
func TestBrowserFinishesOrdinaryJobs(t *testing.T) {
	s := startSite(t, newSiteHost(t))
	b := signedInTab(t, s)
	for _, subtest := range []struct {
		name string
		run  func(*site, tab)
	}{
		{"AWorkflowIsEditedAndDeleted", editAndDelete},
		{"AnImportReplacesOnlyWhatItNames", importAndReplace},
		{"AScheduleSaysWhenInTheReadersZone", readSchedule},
		{"ACredentialLosesNothing", storeCredential},
		{"AViewerSeesNoWebhookPath", lookAsViewer},
		{"SigningOutEndsTheSession", signOut},
	} {
		t.Run(subtest.name, func(t *testing.T) {
			b.t, s.t = t, t
			subtest.run(s, b)
		})
	}
}

func (b tab) importText(text string) {
	b.t.Helper()
	b.open("/ui/import")
	b.fill("text", text)
	b.press("#import")
}

func editAndDelete(s *site, b tab) {
	const text = "# It greets.\nname: Say hello\nsteps:\n  - set: {greeting: hello}\n"
	b.importText(text)
	s.put("caller", step("executeWorkflow", object{"workflowId": "say-hello"}))
	old := s.run("say-hello", object{}, "success")
	b.press("#text")
	b.want("[name=text]", text+"\n")
	b.inspect("workflow-text")

	b.fill("text", strings.Replace(text, "set:", "sett:", 1))
	b.press("#save")
	b.see("#findings", "Line 4")
	b.see("[name=text]", "sett:")
	wantNoText(b.t, s.API("GET", "/workflows/say-hello", "").Body, "sett")

	s.API("POST", "/workflows/say-hello/activate", "").Want(200)
	b.fill("text", strings.Replace(text, "greeting: hello", "greeting: goodbye", 1))
	b.press("#save")
	b.see("h1", "Active")
	s.API("GET", "/workflows/say-hello", "").Want(200, "goodbye")

	b.press("#delete")
	b.see("#dependents", "caller")
	b.inspect("workflow-delete")
	b.press("#delete")
	s.API("GET", "/workflows/say-hello", "").Want(404)
	// The command line takes the short id that the page has in bold, and so does the page.
	b.open("/ui/executions/" + old)
	short := strings.TrimSpace(b.text("#id b"))
	wantText(b.t, s.host.Nightherd("executions", "show", short).WantCode(0).Stdout, old)
	b.open("/ui/executions/" + short)
	b.see("#id", old)
	b.see("h1", "Succeeded")
	b.open("/ui/executions/" + old + "/steps/2")
	b.see(".item", "hello")
}

func importAndReplace(s *site, b tab) {
	named := func(name, word string) string { return "name: " + name + "\nsteps: [{set: {word: " + word + "}}]" }
	b.importText("")
	b.see("[role=alert]", "There is no text; give a workflow")
	b.importText(`{"nodes": [`)
	b.see("[role=alert]", "see that all of it is there")

	b.importText(named("Отчёт 1", "report"))
	report := strings.TrimPrefix(b.path(), "/ui")
	b.importText(named("Счёт 1", "invoice"))
	b.see("h1", "Счёт 1")
	invoice := strings.TrimPrefix(b.path(), "/ui")

	b.importText(named("Счёт 1", "newer"))
	b.see("[role=alert]", "“Счёт 1” has the id", "give this one another id")
	b.press("#replace")
	s.API("GET", invoice, "").Want(200, "newer")
	s.API("GET", report, "").Want(200, "report")

	// A list of executions names the workflow as the list of workflows does.
	s.run(strings.TrimPrefix(invoice, "/workflows/"), object{}, "success")
	b.open("/ui/executions")
	b.see("#list", "Счёт 1")
}

func readSchedule(_ *site, b tab) {
	tokyo := emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Tokyo"}
	if _, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, tokyo); err != nil {
		b.t.Fatal(err)
	}
	yearly, tick := halfAYearOn()
	b.importText(yearly)
	b.see("#triggers", "It would fire next", tick.Format("Jan 2"), "12:00", "GMT+9", "goes by UTC")
	b.press("[name=active]")
	b.see("#triggers", "Fires next")
	b.open("/ui/workflows")
	b.see("main time", "12:00", "GMT+9")
}

func storeCredential(s *site, b tab) {
	const user, password = "clerk", "the-first-password-0123"
	request := object{"url": s.URL + "/healthz", "authentication": "genericCredentialType", "genericAuthType": "httpBasicAuth"}
	s.put("fetches", step("httpRequest", request, "credentials", object{"httpBasicAuth": object{"name": "till"}}))
	s.put("guarded", step("webhook", object{"path": "guarded", "authentication": "basicAuth"}))
	wantLogin := func(user, password string) {
		b.t.Helper()
		login := "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
		s.Send("GET", "/webhook/guarded", "", "Authorization", login).Want(200)
	}
	b.open("/ui/workflows/fetches")
	b.see("#findings", `is named "till"`)

	b.open("/ui/credentials?type=httpBasicAuth")
	b.fill("name", strings.Repeat("x", 500))
	b.fill("field.user", user)
	b.fill("field.password", password)
	b.click("#store")
	b.see("[data-feedback] [role=alert]", "name")
	b.fill("name", "till")
	b.press("#store")
	wantLogin(user, password)
	b.open("/ui/workflows/fetches")
	b.see("#findings", "nothing wrong")

	b.open("/ui/credentials")
	b.press(`[href*="name=till"]`)
	b.fill("field.user", "manager")
	b.press("#store")
	wantLogin("manager", password)

	b.open("/ui/credentials?type=httpBasicAuth&name=till")
	b.fill("field.user", user)
	b.fill("field.password", "the-second-password-0123")
	b.click("#store")
	b.see("[data-feedback]", "has the name till already")
	b.inspect("credentials")
	wantLogin("manager", password)
	b.press("#overwrite")
	wantLogin(user, "the-second-password-0123")
}

func lookAsViewer(s *site, b tab) {
	const path = "hard-to-guess-7f3a"
	s.put("hooked", chain(step("webhook", object{"path": path, "httpMethod": "POST"}),
		step("code", object{"jsCode": "console.log('at ' + $json.webhookUrl); throw new Error('at ' + $json.webhookUrl)"})))
	id := s.Send("POST", "/webhook/"+path, "{}", "X-Original-URI", "/webhook/"+path).Want(200).Execution()
	s.AwaitStatus(id, "error")
	b.open("/ui/executions/" + id + "/steps/1")
	b.see(".item", path)

	token := newToken(s.host, "vera", "viewer")
	viewer := newTab(b.t, s)
	viewer.open("/ui/sign-in")
	viewer.fill("token", token)
	viewer.press("button")
	places := map[string]string{"": ".failures", "executions/" + id: "#transcript", "executions/" + id + "/steps/1": ".item"}
	for page, selector := range places {
		viewer.open("/ui/" + page)
		viewer.see(selector, "/webhook/[redacted]")
		wantNoText(b.t, viewer.text("html"), path)
	}
	for _, apiPath := range []string{"/executions", "/executions/" + id, "/executions/" + id + "/events"} {
		wantNoText(b.t, s.API("GET", apiPath, "", "Authorization", "Bearer "+token).Want(200, "/webhook/[redacted]").Body, path)
	}
}

func signOut(s *site, b tab) {
	b.open("/ui/")
	jar, err := chromedp.Call(b.ctx, network.GetCookies, network.GetCookiesParams{})
	if err != nil {
		b.t.Fatal(err)
	}
	// The copy goes straight to the server, whose port is in the cookie's name.
	var copied visitor
	for _, cookie := range jar.Cookies {
		if cookie.Path == "/ui/" && cookie.Secure == *deployed {
			copied = visitor{s.Server, "nightherd" + s.URL[strings.LastIndexByte(s.URL, ':')+1:] + "=" + cookie.Value}
		}
	}
	if copied.cookie == "" {
		b.t.Fatalf("no cookie is the session's: %s", testenv.JSON(jar))
	}
	elsewhere := visit(s.Server, s.Token)
	copied.get("/ui/").Want(200)
	b.press("#sign-out")
	copied.get("/ui/").Want(401)
	elsewhere.get("/ui/").Want(200)
}
