//go:build n8n

package n8n

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/browser"
	"github.com/nightherd-dev/nightherd/internal/testenv/n8n"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const form = `document.querySelector('[data-test-id="node-parameters"]')`

// tab is a browser that is signed in to n8n.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func act[T any](b tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 2*time.Minute)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	must(b.t, err)
	return result
}

// await returns once an expression is true. It may throw until then.
func (b tab) await(expression string) {
	b.t.Helper()
	testenv.Await(b.t, expression, func() bool {
		done, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		return done
	})
}

// fill types into a field of the form that is open.
func (b tab) fill(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`(%s.querySelector(%q).focus(), true)`, form, selector))
	act(b, chromedp.KeyEvent(text+"\t"))
}

func (w *world) editor(t *testing.T) {
	ctx, stop, err := browser.Start(context.WithoutCancel(t.Context()))
	must(t, err)
	defer stop()
	b, u := tab{t, ctx}, user{w, w.hosts["local"], "local"}
	act(b, chromedp.EmulateViewport(1400, 1300))
	act(b, chromedp.Navigate(n8n.URL+"/healthz"))
	for _, cookie := range w.Cookies() {
		act(b, chromedp.Evaluate[string](fmt.Sprintf(`document.cookie = %q`, cookie.String()+"; path=/")))
	}
	server := user{w, w.hosts["server"], "server"}
	saved, err := w.Save(t.Context(), chain([]any{"typed"},
		u.node("claudeCode", "claudeCode", object{"prompt": "Go.", "working_directory": u.host.Project}, "anthropicApi"),
		server.node("cloudCli", "cloudCli", object{"resource": "provider", "operation": "getAuthStatus"}, "cloudCliApi"),
		u.node("cliExecute", "cliExecute", object{"args": []string{""}, "options": object{"env": object{"values": []object{{"name": "NAME"}}}}}),
	))
	must(t, err)
	path := "/workflows/" + value.Text(saved.Get("id"))

	for i, labels := range [][]string{
		{"Run With", "API Key", "Anthropic Key", "Prompt", "Working Directory", "Options"},
		{"nightherd Server", "CloudCLI Login", "Resource", "Operation"},
		{"Command", "Arguments", "Isolation Level", "Additional Mounts", "Environment"},
	} {
		act(b, chromedp.Navigate(fmt.Sprintf("%s/workflow/%s/node-%d", n8n.URL, saved.Get("id"), 3+i)))
		b.await(fmt.Sprintf(`%s.every(label => %s.innerText.includes(label))`, testenv.JSON(labels), form))
		must(t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("n8n-form-%d.png", i+1)), act(b, chromedp.CaptureScreenshot()), 0o644))
	}

	// What the editor saves is what a user exports.
	b.fill(`[data-test-id="parameter-input-command"] input`, "printenv")
	b.fill(`[data-test-id="parameter-input-args"] input`, "NAME")
	b.fill(`[data-test-id="parameter-input-value"] input`, "from the editor")
	testenv.Await(t, "the editor to save", func() bool {
		saved, err = w.Call(t.Context(), http.MethodGet, path, nil)
		return err == nil && strings.Contains(value.JSON(saved), "from the editor")
	})
	for _, run := range w.bothEngines() {
		run(t, saved).want("cliExecute", 0, "stdout", "from the editor\n")
	}
}
