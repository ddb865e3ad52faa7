#!/bin/sh
# Installs what the tests of the packages need, if it is missing.
set -eu
cd "$(dirname "$0")/../.."
. tools/install.sh

if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
	echo "These tests run dpkg in a throw-away copy of the system, so they need root, on Debian or Ubuntu." >&2
	exit 1
fi
need lintian lintian
need qemu-aarch64 qemu-user
