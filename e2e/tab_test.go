//go:build browser

package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/browser"
)

// tab is a browser at a server's page. It says yes to every confirmation, and fails its test on
// any other dialog and on a script's error.
type tab struct {
	t   *testing.T
	ctx context.Context
	url string
}

// chromium is the one browser that all tabs are in. It runs for as long as any is open.
var chromium struct {
	sync.Mutex
	ctx  context.Context
	stop func()
	tabs int
}

// openInChromium returns the context of a new tab, which shares no cookies with the others.
func openInChromium() (_ context.Context, closeTab func(), err error) {
	chromium.Lock()
	defer chromium.Unlock()
	if chromium.tabs == 0 {
		chromium.ctx, chromium.stop, err = browser.Start(context.Background())
		if err != nil {
			return nil, nil, err
		}
	}
	chromium.tabs++
	ctx, cancel := chromedp.NewContext(chromium.ctx, chromedp.WithNewBrowserContext())
	closeTab = func() {
		cancel()
		chromium.Lock()
		defer chromium.Unlock()
		if chromium.tabs--; chromium.tabs == 0 {
			chromium.stop()
		}
	}
	return ctx, closeTab, chromedp.Do(ctx, chromedp.Navigate("about:blank"))
}

func newTab(t *testing.T, s *site) tab {
	t.Helper()
	ctx, stop, err := openInChromium()
	if err != nil {
		t.Fatal(err)
	}
	dialogs, exceptions, done := chromedp.Events(ctx, page.JavascriptDialogOpening), chromedp.Events(ctx, runtime.ExceptionThrown), make(chan bool)
	t.Cleanup(func() {
		stop()
		<-done
		<-done
	})
	go func() {
		for dialog, err := range dialogs {
			if err != nil {
				break
			} else if dialog.Type != "confirm" {
				t.Errorf("a script has opened a dialog: %s", dialog.Message)
			}
			_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true}) // or the click times out
		}
		done <- true
	}()
	go func() {
		for thrown, err := range exceptions {
			if err != nil {
				break
			}
			t.Errorf("a script has failed: %s", testenv.JSON(thrown.ExceptionDetails))
		}
		done <- true
	}()
	return tab{t, ctx, s.url}
}

// signedInTab has followed the link that the server printed.
func signedInTab(t *testing.T, s *site) tab {
	t.Helper()
	b := newTab(t, s)
	b.open(strings.TrimPrefix(s.Link, s.URL))
	b.see("header", "root · admin")
	return b
}

func act[T any](b tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 2*time.Minute)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("%v\non the page:\n%.3000s", err, b.text("body"))
	}
	return result
}

func (b tab) open(path string) {
	b.t.Helper()
	act(b, chromedp.Navigate(b.url+path))
}

// try returns what an expression gives, or "" while there is no page to ask.
func (b tab) try(expression string) string {
	ctx, cancel := context.WithTimeout(b.ctx, 30*time.Second)
	defer cancel()
	text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
	return text
}

// text returns that of all the elements that match, each on a line.
func (b tab) text(selector string) string {
	return b.try(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent + "\n").join("")`, selector))
}

// see waits until the elements that match have all the texts.
func (b tab) see(selector string, texts ...string) {
	b.t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for _, text := range texts {
		for !strings.Contains(b.text(selector), text) {
			if time.Sleep(50 * time.Millisecond); time.Now().After(deadline) {
				b.t.Fatalf("%s never had %q; the page has:\n%.4000s", selector, text, b.try("document.body.innerText"))
			}
		}
	}
}

// want checks the whole text of the elements that match, as it is now. With none, that is "".
func (b tab) want(selector, want string) {
	b.t.Helper()
	b.see("title", "nightherd")
	if got := b.text(selector); got != want {
		b.t.Errorf("%s has %q, want %q", selector, got, want)
	}
}

// click uses the mouse, and expects no other page.
func (b tab) click(selector string) {
	b.t.Helper()
	act(b, chromedp.Click(chromedp.CSS(selector)))
}

// typeText types into whatever has the focus.
func (b tab) typeText(text string) {
	b.t.Helper()
	act(b, chromedp.KeyEvent(text))
}

// fetch returns what the browser would download from a URL.
func (b tab) fetch(url string) string {
	b.t.Helper()
	return act(b, chromedp.Evaluate[string](fmt.Sprintf("fetch(%q).then(response => response.text())", url), chromedp.EvalAwaitPromise))
}

// press goes to a link or a button and presses Enter, so all that the tests do can be done with
// the keyboard. It waits for the page that this leads to.
func (b tab) press(selector string) {
	b.t.Helper()
	b.see(selector, "\n")
	focus := fmt.Sprintf(`(window.left = true, document.querySelector(%q).focus(), document.readyState == "complete" && document.activeElement.matches(%[1]q))`, selector)
	testenv.Await(b.t, "the focus on "+selector, func() bool { return b.try(focus) == "true" })
	act(b, chromedp.KeyEvent("\r"))
	testenv.Await(b.t, "the page after "+selector, func() bool { return b.try(`!window.left && document.readyState == "complete"`) == "true" })
}

func (b tab) fill(name, text string) {
	b.t.Helper()
	act(b, chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector('[name=%q]').value = %s`, name, testenv.JSON(text))))
}

// path returns that of the page that is open.
func (b tab) path() string { return b.try("location.pathname + location.search") }
