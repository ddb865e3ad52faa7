.PHONY: setup-browser test-browser screenshots

setup-browser: setup
	@tools/browser/setup.sh

# The web page in a real Chromium.
test-browser: setup-browser
	go test -count=1 -timeout 30m -parallel 2 -tags browser -run '^TestBrowser' ./e2e

# Every view, wide and narrow, light and dark, in .cache/screenshots; and the README's picture.
screenshots: setup-browser
	go test -count=1 -timeout 30m -tags browser -run '^TestBrowserShowsEveryView$$' ./e2e -screenshots "$(CURDIR)/.cache/screenshots"
	cp .cache/screenshots/readme.png docs/web.png
