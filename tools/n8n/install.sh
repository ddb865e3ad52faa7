#!/bin/sh
# Installs the n8n that the cases are recorded with, unless that has been done, and
# prints its folder. It takes 2.3 GB, micromamba and a C++ compiler. With --if-there
# it installs nothing, and prints nothing if there is none.
#
# NIGHTHERD_N8N may name another install: a folder with node/bin/node and
# node_modules/n8n. That is only checked.
set -eu
cd "$(dirname "$0")/../.."

version=2.41.1
prefix=${NIGHTHERD_N8N:-$PWD/.cache/n8n-$version}

install() {
	for program in micromamba c++ make python3; do
		command -v $program >/dev/null || { echo "Installing n8n needs $program." && exit 1; }
	done
	echo "Installing n8n $version in $prefix"
	[ -x "$prefix/node/bin/node" ] || micromamba create -q -y -p "$prefix/node" -c conda-forge nodejs=24 libsqlite
	PATH=$prefix/node/bin:$PATH
	cd "$prefix"
	echo '{}' >package.json
	npm install n8n@$version --ignore-scripts --legacy-peer-deps --no-audit --no-fund --loglevel=error
	# The one native module that it needs, built against conda-forge's Node and SQLite.
	cd node_modules/sqlite3
	CPLUS_INCLUDE_PATH=$prefix/node/include node "$prefix/node/lib/node_modules/npm/node_modules/node-gyp/bin/node-gyp.js" \
		rebuild --nodedir="$prefix/node" --sqlite="$prefix/node"
	touch "$prefix/ready"
}

if [ -z "${NIGHTHERD_N8N:-}" ] && [ ! -e "$prefix/ready" ]; then
	[ "${1:-}" != --if-there ] || exit 0
	(install) >&2
fi
if [ ! -x "$prefix/node/bin/node" ] || ! grep -qs "\"version\": \"$version\"" "$prefix/node_modules/n8n/package.json"; then
	echo "$prefix does not hold node/bin/node and version $version of node_modules/n8n." >&2
	exit 1
fi
cd "$prefix" && pwd
