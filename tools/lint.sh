#!/bin/sh
# Runs gofmt, go vet and golangci-lint on all the code, tests included.
set -eu
cd "$(dirname "$0")/.."

version=2.12.2
prefix=$PWD/.cache/golangci-lint-$version
if [ ! -x "$prefix/bin/golangci-lint" ]; then
	echo "Installing golangci-lint $version" >&2
	if command -v micromamba >/dev/null; then
		micromamba create -q -y -p "$prefix" -c conda-forge "golangci-lint=$version" >&2
	else
		GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
	fi
fi

unformatted=$(git ls-files -z --cached --others --exclude-standard '*.go' | xargs -0 gofmt -l)
if [ -n "$unformatted" ]; then
	printf 'gofmt would change:\n%s\n' "$unformatted" >&2
	exit 1
fi
go vet -tags cloudcli,postgres,projects,moreagents,browser,n8n ./...
# A cache that checkouts share holds their paths, and gives false findings once one is deleted.
GOLANGCI_LINT_CACHE=$PWD/.cache/lint "$prefix/bin/golangci-lint" run
