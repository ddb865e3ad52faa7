#!/bin/sh
# Builds everything that a release is made of into dist/. One commit gives the same bytes each time.
set -eu
cd "$(dirname "$0")/../.."
. tools/install.sh
umask 022

goreleaser=$(pinned_tool goreleaser 2.11.2 github.com/goreleaser/goreleaser/v2)

VERSION=$(tools/dist/version.sh)
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
COMMIT_TIME=$(TZ=UTC git log -1 --date=format-local:%Y-%m-%dT%H:%M:%SZ --format=%cd)
export VERSION SOURCE_DATE_EPOCH COMMIT_TIME CGO_ENABLED=0

# What goes beside the binary is gathered here, with modes that owe nothing to the checkout's.
rm -rf dist
files=dist/work/files
mkdir -p $files/completions
git ls-files README.md LICENSE docs examples packaging/nightherd@.service packaging/nightherd-bwrap \
	packaging/container packaging/github-actions.yml | tar -cf - -T - | tar -xf - -C $files
tools/dist/licenses.sh >$files/THIRD-PARTY-LICENSES
go build -trimpath -ldflags='-s -w' -o dist/work/nightherd ./cmd/nightherd
dist/work/nightherd schema >$files/workflow.schema.json
for shell in bash zsh fish; do
	dist/work/nightherd completion $shell >$files/completions/nightherd.$shell
done
chmod -R u=rwX,go=rX $files

npm_install integrations/n8n
(cd integrations/n8n && npm pack --loglevel=error --pack-destination ../../dist)

"$goreleaser" release --snapshot --config packaging/goreleaser.yaml --parallelism 2 --timeout 2h
mv dist/work/out/*.tar.gz dist/work/out/*.deb dist/work/out/SHA256SUMS dist
rm -r dist/work
ls dist/*
