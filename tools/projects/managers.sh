#!/bin/sh
# Installs the package managers and build tools of e2e/ecosystems_test.go that tools/runners does not. Gradle needs micromamba.
set -eu
cd "$(dirname "$0")/../.."
. tools/install.sh

uv=uv==0.14.0 poetry=poetry==2.5.4 backend=flit_core==3.12.0 pnpm=pnpm@9.15.9 gradle=gradle=8.11.1

enter_cache managers "$uv $poetry $backend $pnpm $gradle $(python3 --version)"
[ ! -e installed ] || exit 0
command -v micromamba >/dev/null || { echo "Installing Gradle needs micromamba." >&2 && exit 1; }
echo "Installing uv, Poetry, pnpm and Gradle" >&2

rm -rf ./*
python3 -m pip install --quiet --disable-pip-version-check --root-user-action ignore --target uv "$uv"
python3 -m pip download --quiet --disable-pip-version-check --dest wheels "$backend"
python3 -m venv --without-pip poetry
uv/bin/uv pip install --quiet --no-cache --python poetry/bin/python "$poetry"
npm install --global --prefix "$cache/pnpm" --no-audit --no-fund --loglevel=error "$pnpm" >&2
micromamba create -q -y --no-deps -p "$cache/gradle" -c conda-forge "$gradle" >&2

mkdir bin
ln -s "$cache/uv/bin/uv" "$cache/poetry/bin/poetry" "$cache/pnpm/bin/pnpm" "$cache"/gradle/share/gradle-*/bin/gradle bin
touch installed
