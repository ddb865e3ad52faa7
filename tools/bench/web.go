package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/browser"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// talker stands in for Claude Code, which would take hours to say so much. It prints 50,000
// events (each call is also an activity), and writes 20,000 lines of Go in 20 files.
const talker = `#!/bin/sh
cat >/dev/null
for file in $(seq 20); do seq 1000 | sed 's|.*|var name& = call("text &", &) // a comment|' >f$file.go; done
seq 12500 | sed 's|.*|{"type":"assistant","message":{"content":[{"type":"text","text":"Next comes file &, which may have the fault."}]}}\
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t&","name":"Bash","input":{"command":"go test ./internal/p&"}}]}}\
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t&","content":"ok example.com/internal/p& 0.012s"}]}}|'
echo '{"type":"result","subtype":"success","result":"Done.","session_id":"'$(cat /proc/sys/kernel/random/uuid)'"}'
`

// opened gives the milliseconds from the start of a navigation to the first frame after a
// condition has come true.
const opened = `(async () => {
	while (!(%s)) await new Promise(requestAnimationFrame);
	await new Promise(requestAnimationFrame);
	return performance.now();
})()`

// scrolled gives the milliseconds within which 95 of 100 frames come, while an element is
// scrolled at a brisk pace into what has not been shown yet.
const scrolled = `(async () => {
	const frames = [];
	for (let last = await new Promise(requestAnimationFrame); frames.length < 300; ) {
		%s;
		const now = await new Promise(requestAnimationFrame);
		frames.push(now - last);
		last = now;
	}
	return frames.sort((a, b) => a - b)[285];
})()`

// web opens a long transcript and a long diff. A person's patience does not vary with the
// machine, so these are times and not ratios.
func (b *bench) web() {
	const root = "http://127.0.0.1:5757"
	dir, err := os.MkdirTemp(filepath.Dir(b.dir), "web")
	check(err)
	fix, err := shipped.Text("fix")
	check(errors.Join(err, os.Mkdir(dir+"/bin", 0o755), os.Mkdir(dir+"/workflows", 0o755), os.Symlink(workload("webhook.json"), dir+"/workflows/webhook.json")))
	check(errors.Join(testenv.WriteFile(dir+"/bin/claude", talker), testenv.WriteFile(dir+"/workflows/fix.yaml", fix)))
	b.largeRepository(dir+"/repository", 1)
	server := b.listen(command{args: []string{testenv.Binary(), "serve", "--workflows", dir + "/workflows"}, env: []string{
		"NIGHTHERD_HOME=" + dir + "/state", "NIGHTHERD_TOKEN=" + benchToken, "PATH=" + dir + "/bin:" + os.Getenv("PATH"),
	}}, root)
	defer server.stop()

	e := askServer(http.MethodPost, root+"/api/v1/executions", testenv.JSON(map[string]any{"workflow": "fix", "input": map[string]any{
		"task": "Write much", "verify": "test -e f1.go", "repository": dir + "/repository", "agents": []string{"claude"}, "approve": true,
	}}))
	for ; e.Status != "waiting"; e = askServer(http.MethodGet, root+"/api/v1/executions/"+e.ID, "") {
		if time.Sleep(200 * time.Millisecond); e.Status != "running" && e.Status != "queued" {
			server.stop()
			check(fmt.Errorf("the execution is %s: %s", e.Status, e.Detail))
		}
	}

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	tab, stop, err := browser.Start(ctx)
	check(err)
	defer stop()
	check(chromedp.Do(tab, chromedp.Navigate(root), chromedp.SendKeys(chromedp.CSS("[name=token]"), benchToken+"\r"), chromedp.WaitVisible(chromedp.ID("sign-out"))))
	evaluate := func(script, part string) float64 {
		ms, err := chromedp.Run(tab, chromedp.Evaluate[float64](fmt.Sprintf(script, part), chromedp.EvalAwaitPromise))
		check(err)
		return ms
	}
	for _, view := range []struct{ name, path, ready, scroll string }{
		{"A transcript of 50,000 events", "", `transcript.dataset.seen >= 50000 && transcript.textContent.includes("file 12500,")`, "transcript.scrollTop -= 100"},
		{"A diff of 20,000 lines", "/review", `document.querySelector(".keyword") && document.querySelectorAll(".add").length == 20000`, "scrollBy(0, 100)"},
	} {
		var times []float64
		for range 5 {
			check(chromedp.Do(tab, chromedp.Navigate(root+"/ui/"), chromedp.Navigate(root+"/ui/executions/"+e.ID+view.path)))
			times = append(times, evaluate(opened, view.ready))
		}
		slices.Sort(times)
		b.atMost(view.name+", to open", times[2], 1000, " ms", fmt.Sprintf("%.0f to %.0f ms", times[0], times[4]))
		b.atMost(view.name+", a frame of scrolling", evaluate(scrolled, view.scroll), 34, " ms", "the 95th percentile of 300")
	}
}

func askServer(method, url, body string) (e struct{ ID, Status, Detail string }) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	check(err)
	request.Header.Set("Authorization", "Bearer "+benchToken)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	check(json.NewDecoder(response.Body).Decode(&e))
	return e
}
