//go:build browser

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

var screenshots = flag.String("screenshots", "", "a `folder` for a picture of every view")

// triage is an n8n export, with positions, a webhook and a schedule.
const triage = `{"name": "Triage reports", "nodes": [
  {"name": "Report", "type": "n8n-nodes-base.webhook", "position": [0, 0], "parameters": {"path": "report", "httpMethod": "POST"}},
  {"name": "Every night", "type": "n8n-nodes-base.scheduleTrigger", "position": [0, 200], "parameters": {"rule": {"interval": [{"field": "cronExpression", "expression": "0 3 * * *"}]}}},
  {"name": "Urgent", "type": "n8n-nodes-base.if", "position": [240, 100], "parameters": {"conditions": {"conditions": [{"leftValue": "={{ !!$json.body?.urgent }}", "operator": {"type": "boolean", "operation": "true"}}]}}},
  {"name": "Escalate", "type": "n8n-nodes-base.stopAndError", "position": [480, 0], "parameters": {"errorMessage": "nobody is on call"}},
  {"name": "Screenshot", "type": "n8n-nodes-base.code", "position": [480, 200], "parameters": {"jsCode": "return [{json: {}, binary: {data: {mimeType: 'image/gif', fileName: 'page.gif', data: 'R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7'}}}]"}}
], "connections": {"Report": {"main": [[{"node": "Urgent"}]]}, "Every night": {"main": [[{"node": "Urgent"}]]}, "Urgent": {"main": [[{"node": "Escalate"}], [{"node": "Screenshot"}]]}}}`

// inspect checks the open view at each size and in each scheme, and may save pictures of it.
func (b tab) inspect(name string) {
	b.t.Helper()
	for _, scheme := range []string{"dark", "light"} {
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}); err != nil {
			b.t.Fatal(err)
		}
		for _, width := range []int64{390, 1280} {
			act(b, chromedp.EmulateViewport(width, 860))
			if over := b.try("document.documentElement.scrollWidth - innerWidth"); over != "0" {
				b.t.Errorf("%s is %s pixels too wide for a screen of %d", name, over, width)
			}
			if *screenshots != "" {
				act(b, chromedp.EmulateViewport(width, act(b, chromedp.Evaluate[int64]("Math.min(2400, document.documentElement.scrollHeight)"))))
				b.save(fmt.Sprintf("%s-%d-%s", name, width, scheme))
			}
		}
	}
}

func (b tab) save(name string) {
	act(b, chromedp.Evaluate[bool]("new Promise(done => setTimeout(done, 100, true))", chromedp.EvalAwaitPromise)) // colours come with the next frame
	if err := errors.Join(os.MkdirAll(*screenshots, 0o755), os.WriteFile(filepath.Join(*screenshots, name+".png"), act(b, chromedp.CaptureScreenshot()), 0o644)); err != nil {
		b.t.Fatal(err)
	}
}

// spendEarlier stores a charge for each day before today, the latest first.
func spendEarlier(t *testing.T, state string, dollars ...float64) {
	db, err := store.Open(t.Context(), config.Dir(state).Database(), store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for i, usd := range dollars {
		if err := db.PutCharge(t.Context(), budget.Charge{ID: fmt.Sprint(i), USD: &usd, Day: time.Now().AddDate(0, 0, -1-i).Format(time.DateOnly)}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestBrowserShowsEveryView(t *testing.T) {
	r := newRepo(t)
	r.sh("git rm -q value test.sh; cp " + testenv.Root() + "/examples/sample/* .")
	r.commit()
	r.Write(r.State+"/config.yaml", "budget: {daily: {usd: 5}}")
	r.login(scripted.Cases{
		{When: notDone, Model: &scripted.Model{
			Commands: []string{testenv.SampleTrimHyphens, "echo '// Hyphens at the ends are trimmed.' >> slug.test.js", "npm test"},
			Answer:   "slug.js now joins runs of punctuation into one hyphen, and trims hyphens at the ends.",
		}},
		{Model: &scripted.Model{Commands: []string{"cat slug.js", testenv.SampleJoinPunctuation}, Answer: "Fixed. All tests pass."}},
	})
	s := r.StartServer("--name", "barn")
	b := newTab(t, s)
	view := func(name, path, selector string, texts ...string) {
		t.Helper()
		if path != "" {
			b.open(path)
		}
		b.see(selector, texts...)
		b.inspect(name)
	}
	view("sign-in", "/", "button", "Sign in")
	view("home-empty", strings.TrimPrefix(s.Link, s.URL), "h1", "Nothing needs you")

	spendEarlier(t, r.State, 1.2, 3.25, 0.4, 0, 0, 2.1, 4.6, 1.8, 2.7, 0.9)
	fix, _ := shipped.Text("fix")
	s.API("PUT", "/workflows/fix", fix).Want(200)
	s.API("PUT", "/workflows/triage", triage).Want(200)
	visit(s, s.Token).post("/ui/credentials", url.Values{"name": {"shop"}, "type": {"httpBearerAuth"}, "field.token": {"a-token-for-the-shop"}}).Want(303)
	input := object{"task": "Punctuation leaves stray hyphens in slugs", "agents": []string{"claude"}, "approve": true}
	alone := startServed(s, "fix", input)
	input["agents"], input["best_of"] = []string{"claude", "codex"}, 2
	rivals := startServed(s, "fix", input)
	failed, calm := s.Send("POST", "/webhook/report", `{"urgent": true}`).Execution(), s.Send("POST", "/webhook/report", `{}`).Execution()
	for id, status := range map[string]string{alone: "waiting", rivals: "waiting", failed: "error", calm: "success"} {
		s.AwaitStatus(id, status)
	}

	view("home", "/ui/", "main", "This needs you", "Publish this change?", "nobody is on call", "of $5.00", ": $3.25")
	view("executions", "/ui/executions", "main", "Waiting", "Failed", "Succeeded")
	view("execution", "/ui/executions/"+alone, "#transcript", "trims hyphens at the ends")
	if *screenshots != "" {
		act(b, chromedp.EmulateViewport(1280, 860))
		b.save("readme")
	}
	b.press(".timeline li:nth-child(6) a")
	view("step", "", "main", "Enforced and used", "cat slug.js")
	view("review", "/ui/executions/"+rivals+"/review", ".candidate", "claude", "codex", "Chosen")
	view("execution-failed", "/ui/executions/"+failed, ".node.bad", "Escalate")
	b.open("/ui/executions/" + calm)
	b.press(".timeline li:last-child a")
	testenv.Await(t, "the picture", func() bool { return b.try(`document.querySelector(".file img").naturalWidth`) == "1" })
	view("workflows", "/ui/workflows", "main", "Triage reports", "POST /webhook/report", "next in")
	view("workflow", "/ui/workflows/fix", "#findings", "nothing wrong")
	view("workflow-n8n", "/ui/workflows/triage", ".node title", "Urgent. It may give untrusted data")

	b.open("/ui/import")
	file := r.Write(r.Home+"/export.json", strings.Replace(triage, "n8n-nodes-base.code", "n8n-nodes-base.airtable", 1))
	act(b, chromedp.SetUploadFiles(chromedp.CSS("[name=file]"), []string{file}))
	b.press("#import")
	view("import", "", "#findings", "Screenshot", "airtable")
	view("credentials", "/ui/credentials?type=sshPrivateKey", "main", "shop")
	view("workers", "/ui/workers", "main", "barn")
	b.open("/ui/doctor")
	b.press("#examine")
	view("doctor", "", ".finding", "bubblewrap", "claude")
	view("problem", "/ui/nowhere", "main", "no such page")
}
