//go:build browser

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/testenv"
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
	schemes := []string{"dark", "light"}
	if *screenshots == "" {
		schemes = schemes[1:] // The colours make no difference to the width.
	}
	for _, scheme := range schemes {
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}); err != nil {
			b.t.Fatal(err)
		}
		for _, width := range []int64{390, 1280} {
			act(b, chromedp.EmulateViewport(width, 860))
			if over := b.try("document.documentElement.scrollWidth - innerWidth"); over != "0" {
				b.t.Errorf("%s is %s pixels too wide for a screen of %d", name, over, width)
			}
			if *screenshots != "" {
				act(b, chromedp.EmulateViewport(width, act(b, chromedp.Evaluate[int64]("Math.min(4000, document.documentElement.scrollHeight)"))))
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
func (s *site) spendEarlier(dollars ...float64) {
	db := s.database()
	for i, usd := range dollars {
		charge := budget.Charge{ID: fmt.Sprint(i), USD: &usd, Day: time.Now().AddDate(0, 0, -1-i).Format(time.DateOnly)}
		if err := db.PutCharge(s.t.Context(), charge); err != nil {
			s.t.Fatal(err)
		}
	}
}

// checkEveryView opens the views that no other test inspects.
func (m morning) checkEveryView(b tab) {
	view := func(name, path, selector string, texts ...string) {
		b.t.Helper()
		if path != "" {
			b.open(path)
		}
		b.see(selector, texts...)
		b.inspect(name)
	}
	m.spendEarlier(9.2, 21.25, 4.4, 0, 0, 12.1, 26.6, 11.8, 17.7, 6.9)
	if *screenshots != "" {
		b.open("/ui/")
		act(b, chromedp.EmulateViewport(1280, 1000))
		b.save("readme")
	}

	m.put("triage", triage)
	m.put("asks", asksFirst)
	m.run("asks", object{}, "waiting")
	failed, calm := m.Send("POST", "/webhook/report", `{"urgent": true}`).Execution(), m.Send("POST", "/webhook/report", `{}`).Execution()
	m.AwaitStatus(failed, "error")
	m.AwaitStatus(calm, "success")

	view("home", "/ui/", "main", "Also needs you: 2", "Shall I?", "nobody is on call", "of $50.00", ": $21.25")
	view("night", "/ui/nights/"+m.report.Night.ID, "main", "of $40.00")
	view("review-passed", m.review(5), "main", "Push, and open a pull request")
	view("review-failed", m.review(6), "main", "Broken")
	view("review-blocked", m.review(4), "#follow-up", "Answer")
	view("execution-failed", strings.TrimSuffix(m.review(6), "/review"), "#transcript", "attempt 1")
	view("executions", "/ui/executions", "main", "Waiting", "Failed", "Succeeded")
	view("execution-n8n", "/ui/executions/"+failed, ".node.bad", "Escalate")
	b.open("/ui/executions/" + calm)
	b.press(".timeline li:last-child a")
	testenv.Await(b.t, "the picture", func() bool { return b.try(`document.querySelector(".file img").naturalWidth`) == "1" })
	view("workflows", "/ui/workflows", "main", "Triage reports", "POST /webhook/report", "schedule, next")
	view("workflow-n8n", "/ui/workflows/triage", ".node title", "Urgent. It may give untrusted data")

	b.open("/ui/import")
	file := m.shop.Write(m.shop.Home+"/export.json", strings.Replace(triage, "n8n-nodes-base.code", "n8n-nodes-base.airtable", 1))
	act(b, chromedp.SetUploadFiles(chromedp.CSS("[name=file]"), []string{file}))
	b.press("#import")
	view("import", "", "#findings", "Screenshot", "airtable")
	view("workers", "/ui/workers", "main", "barn")
	b.open("/ui/doctor")
	b.press("#examine")
	view("doctor", "", ".finding", "bubblewrap", "claude")
	view("problem", "/ui/nowhere", "main", "no such page")

	b = newTab(b.t, m.site)
	view("sign-in", "/ui/sign-in", "button", "Sign in")
}
