export CGO_ENABLED = 0
# The binary and the tests are then compiled alike, and share Go's build cache.
export GOFLAGS += -trimpath
# The compiler and the linter then need a third less time, and about 1 GB for the largest package.
export GOGC ?= 400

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

# The tests that are skipped only build another module, which the detector does not look into, or
# spend a minute of one goroutine on the JSON Schema.
# With the detector come checks of pointer arithmetic, which make the translated C of SQLite and QuickJS
# five times slower, and a pause of a second at each exit. The detector needs neither.
test-race: setup
	@. tools/install.sh && need gcc gcc libc6-dev
	CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 go test -race -gcflags='modernc.org/...=-d=checkptr=0' \
		-count=1 -timeout 60m -vet=off -skip 'TestAnotherModule|TestThePagesExamples|TestTheSchema' . ./internal/...

# The sandbox and the unit under cgroup v2 and systemd, in qemu.
test-vm: setup
	tools/vm/run.sh

# ONLY="GROUP..." chooses what to measure.
bench: setup setup-browser
	@tools/postgres/setup.sh
	@. tools/install.sh && need cc gcc libc6-dev && need cargo cargo
	@n8n=$$(tools/n8n/install.sh --if-there) && go run ./tools/bench -n8n "$$n8n" -rust "$$(rustc --print sysroot)" $(ONLY)

lint:
	tools/lint.sh

# These binaries are thrown away, so they are not optimised and have no symbols.
cross:
	for os in linux darwin; do \
		GOOS=$$os GOARCH=arm64 go build -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' -o /dev/null ./cmd/nightherd || exit; \
	done

# Rewrites the pages that come from the nodes' descriptions.
docs:
	go test -count=1 ./internal/node/docgen -update

include $(wildcard tools/*/*.mk)
