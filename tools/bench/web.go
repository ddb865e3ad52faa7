package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/browser"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// fakeClaude stands in for Claude Code, which would take hours to say so much. Its output makes 50,000
// events, since each tool call also counts as an activity. It writes 20,000 lines of Go in 20 files.
const fakeClaude = `#!/bin/sh
cat >/dev/null
for file in $(seq 20); do seq 1000 | sed 's|.*|var name& = call("text &", &) // a comment|' >f$file.go; done
seq 12500 | sed 's|.*|{"type":"assistant","message":{"content":[{"type":"text","text":"Next comes file &, which may have the fault."}]}}\
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t&","name":"Bash","input":{"command":"go test ./internal/p&"}}]}}\
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t&","content":"ok example.com/internal/p& 0.012s"}]}}|'
echo '{"type":"result","subtype":"success","result":"Done.","session_id":"'$(cat /proc/sys/kernel/random/uuid)'"}'
`

// timeToOpenScript gives the milliseconds from the start of a navigation to the first frame after a
// condition has come true.
const timeToOpenScript = `(async () => {
	while (!(%s)) await new Promise(requestAnimationFrame);
	await new Promise(requestAnimationFrame);
	return performance.now();
})()`

// frameTimeScript gives the 95th percentile of the milliseconds between frames, while a statement
// scrolls quickly into content that has not been shown yet.
const frameTimeScript = `(async () => {
	const frames = [];
	for (let last = await new Promise(requestAnimationFrame); frames.length < 300; ) {
		%s;
		const now = await new Promise(requestAnimationFrame);
		frames.push(now - last);
		last = now;
	}
	return frames.sort((a, b) => a - b)[285];
})()`

// view is a page of the web interface.
type view struct {
	name string
	// path follows the address of the execution.
	path string
	// ready is the JavaScript condition that the page is shown, and scroll is the statement that scrolls it.
	ready, scroll string
}

var views = []view{{
	name:   "A transcript of 50,000 events",
	ready:  `transcript.dataset.seen >= 50000 && transcript.textContent.includes("file 12500,")`,
	scroll: "transcript.scrollTop -= 100",
}, {
	name:   "A diff of 20,000 lines",
	path:   "/review",
	ready:  `document.querySelector(".keyword") && document.querySelectorAll(".add").length == 20000`,
	scroll: "scrollBy(0, 100)",
}}

// web opens a long transcript, a long diff and a full home page. A person's patience does not vary with
// the machine, so these targets are times and not ratios.
func (b *bench) web() {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	tab, closeBrowser, err := browser.Start(ctx)
	must(err)
	defer closeBrowser()
	b.longViews(tab)
	b.home(tab)
}

func signIn(tab context.Context, s *server) {
	must(chromedp.Do(tab,
		chromedp.Navigate(s.url+"/ui/sign-in"),
		chromedp.SendKeys(chromedp.CSS("[name=token]"), benchToken+"\r"),
		chromedp.WaitVisible(chromedp.ID("sign-out")),
	))
}

func (b *bench) longViews(tab context.Context) {
	s := b.startWithFakeClaude()
	defer s.stop()
	id := b.runLongFix(s)
	signIn(tab, s)
	for _, v := range views {
		var times []float64
		for range 5 {
			must(chromedp.Do(tab, chromedp.Navigate(s.url+"/ui/"), chromedp.Navigate(s.url+"/ui/executions/"+id+v.path)))
			times = append(times, evaluate(tab, fmt.Sprintf(timeToOpenScript, v.ready)))
		}
		spread := fmt.Sprintf("%.0f to %.0f ms", slices.Min(times), slices.Max(times))
		b.atMost(v.name+", to open", median(times), 1000, " ms", spread)
		frameTime := evaluate(tab, fmt.Sprintf(frameTimeScript, v.scroll))
		b.atMost(v.name+", a frame of scrolling", frameTime, 34, " ms", "the 95th percentile of 300")
	}
}

func evaluate(tab context.Context, script string) float64 {
	result, err := chromedp.Run(tab, chromedp.Evaluate[float64](script, chromedp.EvalAwaitPromise))
	must(err)
	return result
}

// startWithFakeClaude starts a server that has the fix workflow, and [fakeClaude] on its PATH.
func (b *bench) startWithFakeClaude() *server {
	bin := b.tempDir("bin")
	must(testenv.WriteFile(bin+"/claude", fakeClaude))
	fix, err := shipped.Text("fix")
	must(err)
	workflows := b.webhookWorkflows()
	must(testenv.WriteFile(workflows+"/fix.yaml", fix))
	return b.startNightherd(workflows, "PATH="+bin+":"+os.Getenv("PATH"))
}

// runLongFix returns the id of an execution of fix, once that is waiting for its change to be approved.
func (b *bench) runLongFix(s *server) string {
	repository := b.tempDir("repository")
	b.makeRepository(repository, 1)
	input := map[string]any{
		"task":       "Write much",
		"verify":     "test -e f1.go",
		"repository": repository,
		"agents":     []string{"claude"},
		"approve":    true,
	}
	var e struct{ ID, Status, Detail string }
	s.callAPI(http.MethodPost, "/executions", testenv.JSON(map[string]any{"workflow": "fix", "input": input}), &e)
	for e.Status == "queued" || e.Status == "running" {
		time.Sleep(200 * time.Millisecond)
		s.callAPI(http.MethodGet, "/executions/"+e.ID, "", &e)
	}
	if e.Status != "waiting" {
		s.stop()
		must(fmt.Errorf("the execution is %s: %s", e.Status, e.Detail))
	}
	return e.ID
}
