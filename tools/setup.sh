#!/bin/sh
# Installs what the demo, the tests and the benchmarks need, if it is missing.
set -eu
cd "$(dirname "$0")/.."
. tools/install.sh

if [ "$(uname -s)" != Linux ]; then
	echo "The demo and the tests need Linux, for its sandbox. Here, only 'make build' works." >&2
	exit 1
fi

need bwrap bubblewrap
need gcc gcc libc6-dev
need curl curl
need git-crypt git-crypt
need git-lfs git-lfs
need gpg gnupg
npm_install tools/agents

# unpack_sshd DIR makes DIR/bin/sshd of Debian's package, and installs only the libraries that it lacks.
unpack_sshd() (
	as_root apt-get update -qq
	for library in $(apt-cache depends openssh-server | awk '$1 == "Depends:" && $2 ~ /^lib/ { print $2 }'); do
		dpkg -s "$library" >/dev/null 2>&1 || install_packages "$library"
	done
	mkdir -p "$1/bin" && cd "$1"
	apt-get download -qq -o APT::Sandbox::User="$(id -un)" openssh-server
	dpkg-deb --extract openssh-server_*.deb . && rm openssh-server_*.deb
	cat >bin/sshd <<-'END'
		#!/bin/sh
		# Since 9.8, parts of the server are programs of their own.
		usr=$(dirname "$0")/../usr
		[ ! -x "$usr/lib/openssh/sshd-session" ] || set -- -o "SshdSessionPath=$usr/lib/openssh/sshd-session" "$@"
		[ ! -x "$usr/lib/openssh/sshd-auth" ] || set -- -o "SshdAuthPath=$usr/lib/openssh/sshd-auth" "$@"
		exec "$usr/sbin/sshd" "$@"
	END
	chmod +x bin/sshd
)

# OpenSSH's server, for the tests of the ssh node. The system's package is not
# installed unasked, since it starts a service that listens to the network.
if [ ! -x /usr/sbin/sshd ] && [ ! -x .cache/openssh/bin/sshd ]; then
	if command -v micromamba >/dev/null; then
		micromamba create -q -y -p "$PWD/.cache/openssh" -c conda-forge openssh >&2
	elif command -v apt-get >/dev/null; then
		unpack_sshd "$PWD/.cache/openssh"
	else
		echo "The tests of the ssh node will fail until micromamba or OpenSSH's server is installed." >&2
	fi
fi

if command -v apt-get >/dev/null; then
	need ssh-keygen openssh-client
fi

# The demo and the tests start each sandbox inside another, which keeps them off the network.
if [ -e /proc/sys/kernel/apparmor_restrict_unprivileged_userns ] && ! bwrap --dev-bind / / --unshare-net bwrap --unshare-all --ro-bind / / true; then
	cat >&2 <<-'END'
		The demo and the tests run bubblewrap inside bubblewrap, which Ubuntu's AppArmor forbids.
		nightherd itself does not need that. To allow it to every user until the next boot:
		  sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
		  sudo apparmor_parser --remove /etc/apparmor.d/*bwrap*   # if there is such a file
	END
	exit 1
elif ! bwrap --unshare-all --ro-bind / / true; then
	echo "bubblewrap cannot start on this machine. The remedy:" >&2
	go run ./cmd/nightherd doctor 2>/dev/null | grep -A1 '^FAIL' >&2
	exit 1
fi
