#!/bin/sh
# Runs gofmt, go vet and golangci-lint on all the code, tests included, and checks that go.mod is tidy.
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
go vet -tags dist,cloudcli,postgres,projects,moreagents,browser,n8n ./...
# A cache that checkouts share holds their paths, and gives false findings once one is deleted.
GOLANGCI_LINT_CACHE=$PWD/.cache/lint "$linter" run
