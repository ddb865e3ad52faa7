export CGO_ENABLED = 0
# The binary and the tests are then compiled alike, and share Go's build cache.
export GOFLAGS += -trimpath

.PHONY: build setup demo test test-race test-vm bench lint cross docs

build:
	go build -trimpath -ldflags='-s -w' -o bin/nightherd ./cmd/nightherd

# bubblewrap, and the pinned agent CLIs in tools/agents/node_modules.
setup:
	@tools/setup.sh

demo: setup build
	@go run ./tools/demo

# The tests build and run the binary, which Go's test cache cannot see. Many of them mostly wait
# for a process, so more run at once than there may be cores. `make lint` does the vetting.
test: setup
	go test -count=1 -timeout 60m -vet=off -p 3 -parallel 4 ./...

# The tests that are skipped only build another module, which the detector does not look into.
test-race: setup
	@. tools/install.sh && need gcc gcc libc6-dev
	CGO_ENABLED=1 go test -race -count=1 -timeout 60m -vet=off -skip 'TestAnotherModule|TestThePagesExamples' . ./internal/...

# The sandbox and the unit under cgroup v2 and systemd, in qemu.
test-vm: setup
	tools/vm/run.sh

# ONLY="GROUP..." chooses what to measure.
bench: setup setup-browser
	@tools/postgres/setup.sh
	@n8n=$$(tools/n8n/install.sh --if-there) && go run ./tools/bench -n8n "$$n8n" $(ONLY)

lint:
	tools/lint.sh

cross:
	GOOS=linux GOARCH=arm64 go build -trimpath -o /dev/null ./cmd/nightherd
	GOOS=darwin GOARCH=arm64 go build -trimpath -o /dev/null ./cmd/nightherd

# Rewrites the pages that come from the nodes' descriptions.
docs:
	go test -count=1 ./internal/node/docgen -update

include $(wildcard tools/*/*.mk)
