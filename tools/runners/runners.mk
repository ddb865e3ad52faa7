.PHONY: test-proof

# Lazy and honest changes, judged by `nightherd verify` with the real test runners.
test-proof: setup
	@tools/runners/setup.sh
	go test -count=1 -timeout 30m -parallel 3 -tags projects ./e2e/proof
