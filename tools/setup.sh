#!/bin/sh
# Installs what the demo, the tests and the benchmarks need, if it is missing.
set -eu
cd "$(dirname "$0")/.."
. tools/install.sh

if [ "$(uname -s)" != Linux ]; then
	echo "The demo and the tests need Linux, for its sandbox. Here, only 'make build' works." >&2
	exit 1
fi

# The option is in bubblewrap 0.10, and in the security updates of earlier ones.
bwrap --help 2>/dev/null | grep -q -e --bind-fd || install_packages bubblewrap
need curl curl
npm_install tools/agents

# OpenSSH's server, for the tests of the ssh node. The system's package is not
# installed unasked, since it starts a service that listens to the network.
if [ ! -x /usr/sbin/sshd ] && [ ! -x .cache/openssh/bin/sshd ]; then
	if command -v micromamba >/dev/null; then
		micromamba create -q -y -p "$PWD/.cache/openssh" -c conda-forge openssh >&2
	else
		echo "The tests of the ssh node will fail until micromamba or OpenSSH's server is installed." >&2
	fi
fi

if ! bwrap --unshare-all --ro-bind / / true; then
	echo "bubblewrap cannot start on this machine. The remedy:" >&2
	go run ./cmd/nightherd doctor 2>/dev/null | grep -A1 '^FAIL' >&2
	exit 1
fi
