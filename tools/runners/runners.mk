.PHONY: setup-runners test-proof

setup-runners: setup
	@tools/runners/setup.sh

# Lazy and honest changes, judged by `nightherd verify` with the real test runners.
test-proof: setup-runners
	go test -count=1 -timeout 30m -parallel 3 -tags projects ./e2e/proof
