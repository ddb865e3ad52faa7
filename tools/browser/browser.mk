.PHONY: setup-browser test-browser test-browser-deployed screenshots

setup-browser: setup
	@tools/browser/setup.sh

# The web page in a real Chromium.
test-browser: setup-browser
	go test -count=1 -timeout 30m -parallel 2 -tags browser -run '^TestBrowser' ./e2e

# The same on PostgreSQL, with a separate worker, behind nginx with TLS.
test-browser-deployed: setup-browser
	@tools/postgres/setup.sh && tools/browser/nginx.sh
	go test -count=1 -timeout 30m -parallel 2 -tags browser -run '^TestBrowser' ./e2e -deployed

# Every view, wide and narrow, light and dark, in .cache/screenshots; and the README's picture.
screenshots: setup-browser
	go test -count=1 -timeout 30m -tags browser -run '^TestBrowser' ./e2e -screenshots "$(CURDIR)/.cache/screenshots"
	cp .cache/screenshots/readme.png docs/web.png
