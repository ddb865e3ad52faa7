#!/bin/sh
# Prints the checkout's version as Go would work it out, less the "v". Go does so only
# while it builds, and not in a linked worktree.
set -eu

tag=$(git describe --tags --abbrev=0 --match 'v[01].[0-9]*.[0-9]*' 2>/dev/null || true)
commit=$(TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=%cd)-$(git rev-parse HEAD | cut -c1-12)
if [ -z "$tag" ]; then
	version=v0.0.0-$commit
elif [ "$(git rev-parse "$tag^{commit}")" = "$(git rev-parse HEAD)" ]; then
	version=$tag
elif [ "$tag" != "${tag%-*}" ]; then # after a pre-release
	version=$tag.0.$commit
else
	version=${tag%.*}.$((${tag##*.} + 1))-0.$commit
fi
[ -z "$(git status --porcelain)" ] || version=$version+dirty
echo "${version#v}"
