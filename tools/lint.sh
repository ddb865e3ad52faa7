#!/bin/sh
# Runs gofmt and golangci-lint, which includes go vet, on all the code and tests, and checks that go.mod is tidy.
set -eu
cd "$(dirname "$0")/.."
. tools/install.sh

linter=$(pinned_tool golangci-lint 2.12.2 github.com/golangci/golangci-lint/v2/cmd/golangci-lint)

unformatted=$(git ls-files -z --cached --others --exclude-standard '*.go' | xargs -0 gofmt -l)
if [ -n "$unformatted" ]; then
	printf 'gofmt would change:\n%s\n' "$unformatted" >&2
	exit 1
fi
go mod tidy -diff
# A cache that checkouts share holds their paths, and gives false findings once one is deleted.
GOLANGCI_LINT_CACHE=$(cache_folder lint "$PWD") "$linter" run
