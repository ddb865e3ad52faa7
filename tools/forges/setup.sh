#!/bin/sh
# Installs in .cache/forges what the tests of forges need: Gitea, gh and glab, and GitHub's published
# descriptions of its API, its webhooks and its GraphQL schema. It needs micromamba.
set -eu
cd "$(dirname "$0")/../.."
. tools/install.sh

programs="gitea=1.25.5 gh=2.102.0 glab=1.91.0"
descriptions="openapi@24.0.0 openapi-webhooks@12.1.0 graphql-schema@16.0.0"

need npm nodejs npm
enter_cache forges "$programs $descriptions"
[ ! -e ready ] || exit 0
command -v micromamba >/dev/null || { echo "Installing Gitea needs micromamba." >&2 && exit 1; }

echo "Installing $programs" >&2
rm -rf ./*
# The three are single programs. Gitea runs the system's git.
micromamba create -q -y --no-deps -p "$PWD/programs" -c conda-forge $programs >&2
ln -s programs/bin bin

for description in $descriptions; do
	name=${description%@*}
	file=package/generated/api.github.com.json
	[ "$name" != graphql-schema ] || file=package/schema.json
	archive=$(npm pack --loglevel=error "@octokit/$description")
	tar -xzOf "$archive" --occurrence "$file" >"github-$name.json"
	rm "$archive"
done
touch ready
