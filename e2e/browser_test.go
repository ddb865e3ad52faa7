//go:build browser

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// sentBack is how the prompt after a reviewer's comment begins.
const sentBack = "has read your work, and asks for more"

func TestBrowserStartsFixWatchesItAndApproves(t *testing.T) {
	t.Parallel()
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent, func(t *testing.T) {
			r := newSiteRepo(t)
			second := &scripted.Model{Commands: []string{"echo '# the answer' >> test.sh"}, Answer: "I have added a remark."}
			model := scripted.Cases{{When: sentBack, Model: second}, {Model: &scripted.Model{Commands: []string{"echo found $(cat value)", solve}, Answer: "It is 42 now."}}}
			// The model holds its second reply back, so what the page has by then has come live.
			seen := make(chan struct{})
			url := r.Serve(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				if len(model[1].Model.Requests()) > 0 {
					select {
					case <-seen:
					case <-t.Context().Done():
					}
				}
				model.ServeHTTP(w, request)
			}))
			r.login(model)
			r.Env = append(r.Env, "ANTHROPIC_BASE_URL="+url, "OPENAI_BASE_URL="+url+"/v1")
			b := signedInTab(t, startSite(t, r.Host))

			b.press(`nav [href="/ui/workflows"]`)
			b.press(`[href$="shipped=fix"]`)
			b.press("#import")
			b.fill("input", testenv.JSON(object{"task": "Make it 42", "verify": runTest, "agents": []string{agent}, "approve": true}))
			b.press("#run")
			b.see("#transcript .prompt", "Make it 42")
			b.see("#transcript .call", "echo found", "found 1")
			b.see(".node.busy", "Agent")
			b.see("#cost", "so far")
			close(seen)
			b.see("#transcript .message", "It is 42 now.")

			b.press("#summary .question")
			b.see(".check summary", "Before the change ✕Failed", "After the change ✓Passed")
			b.see(".changed .add", "42")
			r.wantNoBranch()
			b.fill("comment", "Say what it is.")
			b.click(".add-comment")
			b.fill("remark", "Why this number?")
			b.inspect("review-question-" + agent)
			b.press("#send-back")
			b.see("#transcript", "I have added a remark.")
			wantText(t, second.Requests()[0].Body, "Say what it is.", `On value:1:\nWhy this number?`, "It is 42 now.")

			b.press(`nav [href="/ui/"]`)
			b.press(".question")
			b.see("#test-edits", "test.sh")
			b.see("#file-0", "test.sh", "Test edit")
			b.see(".changed .comment", "# the answer")
			b.press("#approve")
			b.see("h1", "Succeeded")
			r.want("git show "+strings.TrimSpace(b.text("#published code"))+":value", "42")

			b.inspect("execution-" + agent)
			b.open(b.try(`[...document.querySelectorAll(".timeline a")].find(a => a.textContent.includes("Agent")).pathname`))
			b.see("h1", "Agent")
			b.see(".facts", "Sandboxstandard", "Networkallowlist", "Hosts refusednone", "System call filterbasic", " tokens")
			b.see("#transcript", "found 1", "MiB of memory")
			wantNoText(t, b.text("#transcript"), "remark")
			b.inspect("step-" + agent)
		})
	}
}

func TestBrowserShowsAToolsPictureAndNoSecret(t *testing.T) {
	const pixel = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
	const secret = "the-shops-own-secret-0123"
	r := newSiteRepo(t)
	r.SetCredential("shop", "httpBearerAuth", map[string]string{"token": secret})
	// Claude Code takes a command's output for a picture if it is such a URL.
	r.login(scripted.Cases{{Model: &scripted.Model{Commands: []string{"echo '" + pixel + "'", "echo " + secret + "; exit 3"}, Answer: "I saw " + secret + " there."}}})
	s := startSite(t, r.Host)
	s.API("PUT", "/workflows/looks", step("claudeCode", object{"prompt": "Look for " + secret})).Want(200)
	b := signedInTab(t, s)
	b.open("/ui/executions/" + startServed(s.Server, "looks", object{}))
	b.see("#transcript", "Look for", "failed", "I saw")
	wantNoText(t, b.text("body"), secret)
	b.see("h1", "Succeeded")
	if got := b.try(`document.querySelector("#transcript img").naturalWidth`); got != "1" {
		t.Errorf("the picture is %q pixels wide, in:\n%s", got, b.text("#transcript"))
	}
}

func TestBrowserKeepsCallsApartThatShareAnID(t *testing.T) {
	h := newSiteHost(t)
	h.Fake("claude", `call() { echo '{"type": "assistant", "message": {"content": [{"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "'$1'"}}]}}'; }
		give() { echo '{"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "t1", "content": "'$1'"}]}}'; }
		test -e begun || { touch begun; call unanswered; exit 1; }
		call second; call second; give heron; call third; give otter; `+answer("Done."))
	s := startSite(t, h)
	s.API("PUT", "/workflows/calls", step("claudeCode", object{"prompt": "x"})).Want(200)
	b := signedInTab(t, s)
	b.open("/ui/executions/" + startServed(s.Server, "calls", object{}))
	b.press("#resume")
	b.see("#transcript", "otter")
	got := b.try(`[...document.querySelectorAll("#transcript .call")].map((c) => c.textContent.match(/unanswered|second|third|heron|otter/g).slice(1).join(" ")).join(", ")`)
	if want := "unanswered, second heron, third otter"; strings.Trim(got, `"`) != want {
		t.Errorf("the calls are %s, want %s", got, want)
	}
}

func TestBrowserCancelsAndResumes(t *testing.T) {
	h := newSiteHost(t)
	s := startSite(t, h)
	marker := fmt.Sprint("until-", s.Cmd.Process.Pid)
	s.API("PUT", "/workflows/slow", step("executeCommand", object{"command": "until test -e go; do sleep 0.1; done # " + marker}, "name", "Work")).Want(200)
	b := signedInTab(t, s)
	b.open("/ui/executions/" + startServed(s.Server, "slow", object{}))
	b.see(".node.busy", "Work")
	testenv.Await(t, "the command", func() bool { return testenv.Running(marker) })
	b.press("#cancel")
	if b.see("h1", "Cancelled"); testenv.Running(marker) {
		t.Error("the command is still running")
	}
	b.see(".timeline", "Cancelled")
	b.see("#transcript .log", "Cancelled")
	b.want(".node.bad, .timeline .bad, #transcript .failed", "")
	s.API("PUT", "/workflows/asks", asksFirst).Want(200)
	b.open("/ui/executions/" + startServed(s.Server, "asks", object{}))
	b.see("h1", "Waiting")
	b.press("#cancel")
	b.press("#resume")
	b.press("#summary .question")
	b.press("#approve")
	b.see("h1", "Succeeded")
}

func TestBrowserLosesAndDoublesNothingAcrossARestart(t *testing.T) {
	h := newSiteHost(t)
	s := startSite(t, h)
	say := func(from int) string {
		return step("code", object{"jsCode": fmt.Sprintf(`for (let i = %d; i < %[1]d + 40; i++) console.log("line " + i); return [{}]`, from)})
	}
	s.API("PUT", "/workflows/talks", chain(say(0), step("approval", object{}), say(40))).Want(200)
	id := startServed(s.Server, "talks", object{})
	b := signedInTab(t, s)
	b.open("/ui/executions/" + id)
	b.see("h1", "Waiting")
	b.see("#transcript", "line 39")
	b.try("window.same = true")

	s.Signal(syscall.SIGKILL)
	s.Wait()
	b.see("#offline:not([hidden])", "does not answer")
	h.Nightherd("approve", id).WantCode(0)
	s.startAgain()
	b.see("h1", "Succeeded")
	b.see("#transcript", "line 79")
	var want strings.Builder
	for i := range 80 {
		fmt.Fprintln(&want, "line", i)
	}
	if got := b.text("#transcript .log"); got != want.String() || b.try("window.same") != "true" || b.text("#offline:not([hidden])") != "" {
		t.Errorf("the page was loaded again, is offline, or has not each line once:\n%s", got)
	}
}

func TestBrowserLetsAViewerLookButNotApprove(t *testing.T) {
	h := newSiteHost(t)
	s := startSite(t, h)
	s.API("PUT", "/workflows/asks", asksFirst).Want(200)
	id := startServed(s.Server, "asks", object{})
	approval := s.AwaitStatus(id, "waiting")["approvals"].([]any)[0].(object)["id"]
	b := newTab(t, s)
	b.open("/ui/executions/" + id + "/review")
	b.fill("token", newToken(h, "vera", "viewer"))
	b.press("button")
	b.see("main", "Shall I?", "may look, but not decide")
	if got := b.text("main button") + b.try("document.cookie"); got != "" {
		t.Errorf("a viewer has buttons, or a script can read the cookie: %s", got)
	}
	b.try(fmt.Sprintf(`fetch("decide", {method: "POST", body: new URLSearchParams({approval: %q, choice: "approve"})}).then(r => document.title = "status " + r.status)`, approval))
	b.see("title", "status 403")
	s.AwaitStatus(id, "waiting")
	b.press("#sign-out")
	b.open("/ui/")
	b.see("button", "Sign in")
}

func TestBrowserKeepsMarkupAsText(t *testing.T) {
	const markup = `"><img class=injected src=x onerror=alert(1)><script>alert(2)<\/script>`
	r := newSiteRepo(t)
	r.login(scripted.Cases{{Model: &scripted.Model{Commands: []string{solve + "; echo '" + markup + "' | tee '<img class=injected>_test.go'"}, Answer: "Answer" + markup}}})
	s := startSite(t, r.Host, "--name", "<img/class=injected>")
	s.putFix()
	s.API("PUT", "/workflows/marked", testenv.JSON(object{"name": "Name" + markup, "nodes": []object{
		{"name": "Hook" + markup, "type": "webhook", "parameters": object{"path": "marked", "httpMethod": "POST"}},
		{"name": "Say" + markup, "type": "code", "parameters": object{"jsCode": "console.log('Log' + $json.body.text); return [{[$json.body.text]: 1}]"}},
		{"name": "Ask" + markup, "type": "approval", "parameters": object{"message": "Message" + markup, "details": "Details" + markup}},
		{"name": "Fail" + markup, "type": "stopAndError", "parameters": object{"errorMessage": "Error" + markup}},
	}})).Want(200)
	fixed := startServed(s.Server, "fix", object{"task": "Task" + markup, "verify": "echo 'Check" + markup + "'; " + runTest, "agents": []string{"claude"}, "approve": true})
	hooked := s.Send("POST", "/webhook/marked", testenv.JSON(object{"text": markup})).Want(200).Execution()
	s.AwaitStatus(fixed, "waiting")
	s.AwaitStatus(hooked, "waiting")

	b := signedInTab(t, s)
	look := func(path string, fields ...string) {
		t.Helper()
		if path != "" {
			b.open("/ui/" + path)
		}
		for _, field := range fields {
			b.see("main", field+markup)
		}
		if b.text(".injected, main script") != "" {
			t.Errorf("markup has become elements at %s", b.path())
		}
	}
	look("", "Task", "Message")
	look("executions/"+fixed, "Task", "Answer", "echo '")
	look("executions/"+fixed+"/review", "Task", "Answer", "Check")
	b.see(".changed", "<img class=injected>_test.go", markup)
	look("executions/"+hooked+"/review", "Message", "Details")
	b.fill("comment", "Comment"+markup)
	b.press("#approve")
	look("", "Comment", "Error", "Log", "Hook", "Say")
	b.press(".timeline li:nth-child(2) a")
	look("", "Say", "Log")
	b.see(".item", "<img class=injected")
	look("executions", "Error")
	look("executions?workflow=%22%3E%3Cimg+class=injected%3E")
	look("executions?from=%3Cimg+class=injected%3E")
	look("credentials?type=anthropicApi&name=%22%3E%3Cimg+class=injected%3E")
	look("workers")
	look("workflows", "Name")
	look("workflows/marked", "Name", "Hook", "Error")
	look("import")
	b.fill("text", testenv.JSON(object{"name": "Node" + markup, "type": "</textarea>" + markup}))
	b.press("#import")
	look("", "Node")
}
