#!/bin/sh
# Installs PostgreSQL's server programs and PgBouncer, if they are missing. The tests start their own.
set -eu
cd "$(dirname "$0")/../.."
. tools/install.sh

need systemd-analyze systemd # for the unit
[ -x /usr/sbin/pgbouncer ] || need pgbouncer pgbouncer
for initdb in .cache/postgresql/bin/initdb /usr/lib/postgresql/*/bin/initdb /usr/bin/initdb; do
	[ -x "$initdb" ] && exit
done
if command -v micromamba >/dev/null; then
	echo "Installing PostgreSQL" >&2
	micromamba create -q -y -p "$PWD/.cache/postgresql" -c conda-forge postgresql=15 >&2
elif command -v dnf >/dev/null || command -v zypper >/dev/null; then
	install_packages postgresql-server
else
	install_packages postgresql
fi
