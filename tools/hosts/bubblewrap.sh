#!/bin/sh
# Runs the sandbox's tests with the oldest bubblewrap that apt offers, with conda-forge's 0.11.0, and
# with each one that is named as an argument. The system's own stays as it is.
set -eu
cd "$(dirname "$0")/../.."
. tools/install.sh

cache=$PWD/.cache/bubblewrap
if command -v apt-get >/dev/null; then
	if [ ! -x "$cache/apt/usr/bin/bwrap" ]; then
		as_root flock /etc/os-release apt-get update -qq # See install_packages for the lock.
		oldest=$(apt-cache madison bubblewrap | awk '/Packages$/ { version = $3 } END { print version }')
		mkdir -p "$cache/apt"
		(cd "$cache/apt" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "bubblewrap=$oldest")
		dpkg-deb --extract "$cache"/apt/bubblewrap_*.deb "$cache/apt"
	fi
	set -- "$@" "$cache/apt/usr/bin/bwrap"
fi
if command -v micromamba >/dev/null; then
	[ -x "$cache/conda/bin/bwrap" ] || micromamba create -q -y -p "$cache/conda" -c conda-forge bubblewrap=0.11.0 >&2
	set -- "$@" "$cache/conda/bin/bwrap"
fi
if [ $# = 0 ]; then
	echo "Without apt or micromamba, name a bubblewrap: make test-bubblewrap ALSO=PATH" >&2
	exit 1
fi

# The tests also run as another user, who may not be allowed into the checkout.
bin=$(mktemp -d)
trap 'rm -r "$bin"' EXIT
chmod 755 "$bin"
for bwrap in "$@"; do
	install "$bwrap" "$bin/bwrap"
	"$bin/bwrap" --version
	PATH=$bin:$PATH go test -count=1 -vet=off ./internal/sandbox
done
