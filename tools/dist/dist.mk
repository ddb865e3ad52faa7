.PHONY: dist test-dist

# The archives, the Debian packages and the npm package, in dist/.
dist:
	@tools/dist/build.sh

# `nightherd fix` from each way of installing. It needs root, on Debian or Ubuntu.
test-dist: setup dist
	@tools/dist/setup.sh
	go test -count=1 -timeout 30m -tags dist ./e2e/install -goroot "$$(go env GOROOT)" -gomodcache "$$(go env GOMODCACHE)" -gocache "$$(go env GOCACHE)"
