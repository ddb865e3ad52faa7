#!/bin/sh
# Makes .cache/nginx lead to an nginx, for the tests of the web page behind a proxy. They start their own.
set -eu
cd "$(dirname "$0")/../.."
. tools/install.sh

need openssl openssl
mkdir -p .cache
[ ! -x .cache/nginx ] || exit 0
PATH=$PATH:/usr/sbin
if command -v nginx >/dev/null; then
	ln -sf "$(command -v nginx)" .cache/nginx
elif command -v apt-get >/dev/null; then
	# It is only unpacked, since installing the package would start a server on port 80.
	echo "Unpacking nginx" >&2
	(cd .cache && apt-get download -qq nginx && dpkg-deb -x nginx_*.deb nginx-package && rm nginx_*.deb)
	ln -sf nginx-package/usr/sbin/nginx .cache/nginx
else
	install_packages nginx
	ln -sf "$(command -v nginx)" .cache/nginx
fi
