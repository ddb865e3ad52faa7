#!/bin/sh
# Installs the test runners for e2e/proof, and fills their caches, since the tests have no network.
set -eu
cd "$(dirname "$0")/../.."
. tools/install.sh

need cc gcc libc6-dev
need cmake cmake
need cargo cargo
need javac default-jdk-headless
need mvn maven
/usr/bin/python3 -c '' 2>/dev/null && python3 -c 'import ensurepip' || install_packages python3 python3-venv
npm_install tools/runners

root=$PWD
projects=$root/e2e/proof/testdata
enter_cache runners "$(cat tools/runners/setup.sh tools/runners/requirements.txt "$projects/maven/pom.xml"; go version; python3 --version)"

# The tests' PATH has nothing of the developer's, so they are told where the toolchains are.
path=$cache/venv/bin:$(go env GOROOT)/bin:$(rustc --print sysroot)/bin
for program in cmake java mvn; do
	path=$path:$(dirname "$(command -v $program)")
done
printf %s "$path" > path

[ ! -e installed ] || exit 0
echo "Installing pytest and Maven's plugins, and filling Go's build cache" >&2

rm -rf venv scratch
python3 -m venv venv
venv/bin/pip install --quiet --disable-pip-version-check --requirement "$root/tools/runners/requirements.txt"

# Each project has a test that is meant to fail.
cp -R "$projects" scratch
(cd scratch/maven && mvn --batch-mode --quiet -Dmaven.repo.local="$cache/m2" -Dmaven.test.failure.ignore test >log 2>&1 || { cat log >&2; exit 1; })
# Maven would otherwise refuse, offline, what it has downloaded through a mirror that the tests do not name.
find m2 -name _remote.repositories -delete
(cd scratch/go && unset GOFLAGS CGO_ENABLED && export GOENV=off GOCACHE="$cache/gocache" && go vet ./... && go test -run NONE ./... >/dev/null)
rm -rf scratch
touch installed
