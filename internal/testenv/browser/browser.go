// Package browser starts the Chromium with which the tests and the benchmark look at the web
// page. It is not part of the nightherd binary.
package browser

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"time"

	"github.com/chromedp/chromedp"
)

// ErrMissing is the error for a machine that has no Chromium.
var ErrMissing = errors.New("chromium-headless-shell is not installed; run `make setup-browser`")

// Start returns the context of a tab in a new browser. Calling stop closes the browser.
func Start(ctx context.Context) (tab context.Context, stop func(), _ error) {
	path, err := exec.LookPath("chromium-headless-shell")
	if err != nil {
		return nil, nil, ErrMissing
	}
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path),
		// Chromium's own sandbox cannot start as root. It is not needed, since the browser has only
		// the loopback and shows only our pages.
		chromedp.NoSandbox,
		chromedp.IgnoreCertErrors, // A test's proxy signs its own certificate.
		chromedp.DisableGPU,
		chromedp.WindowSize(1280, 860),
		chromedp.StartTimeout(2 * time.Minute),
	})
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	tab, closeTab := chromedp.NewContext(ctx)
	stop = func() {
		closeTab()
		closeBrowser()
	}
	if err := chromedp.Do(tab, chromedp.Navigate("about:blank")); err != nil {
		stop()
		return nil, nil, err
	}
	return tab, stop, nil
}
