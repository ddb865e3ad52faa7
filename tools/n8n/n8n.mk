.PHONY: setup-package test-package test-n8n record-n8n check-n8n

setup-package:
	@. tools/install.sh && npm_install integrations/n8n

# The community package's own lint, build and tests, against the real nightherd but not the real n8n.
test-package: setup setup-package
	cd integrations/n8n && npm run lint && npm test

# The packed community package in real n8n, with real agents and CloudCLI, and its forms in Chromium.
# Pictures of those go in .cache/screenshots.
test-n8n: setup setup-package setup-browser
	@tools/cloudcli/setup.sh
	mkdir -p .cache/screenshots && cd integrations/n8n && npm pack --silent --pack-destination ../../.cache >../../.cache/packed
	n8n=$$(tools/n8n/install.sh) && go test -count=1 -timeout 60m -tags n8n -run '$(value ONLY)' ./e2e/n8n \
		-n8n "$$n8n" -tarball "$(CURDIR)/.cache/$$(cat .cache/packed)" -screenshots "$(CURDIR)/.cache/screenshots"

# Runs the cases in e2e/testdata/n8n in real n8n, and writes down what it gives.
# ONLY=REGEXP chooses cases by name.
record-n8n: setup
	@n8n=$$(tools/n8n/install.sh) && go run ./tools/n8n -n8n "$$n8n" -only '$(value ONLY)' e2e/testdata/n8n

# The same, but it writes nothing, and fails where n8n now answers otherwise.
check-n8n: setup
	@n8n=$$(tools/n8n/install.sh) && go run ./tools/n8n -n8n "$$n8n" -only '$(value ONLY)' -check e2e/testdata/n8n
