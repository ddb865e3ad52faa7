#!/bin/sh
# Downloads the dependencies of the projects in testdata, since the tests have no network.
set -eu
cd "$(dirname "$0")/../.."
. tools/install.sh

need npm nodejs npm
python3 -m pip --version >/dev/null 2>&1 && python3 -c 'import ensurepip' || install_packages python3 python3-pip python3-venv

projects=$PWD/tools/projects/testdata
enter_cache projects "$(cat tools/projects/setup.sh "$projects/go/go.sum" "$projects/node/package.json" "$projects/python/requirements.txt"; go version)"

# The tests' PATH has nothing of the developer's.
ln -sfn "$(go env GOROOT)" goroot
ln -sfn "$(python3 -c 'import os, sys; print(os.path.realpath(sys.executable))')" python3

[ ! -e installed ] || exit 0
echo "Downloading the dependencies of the sample projects" >&2

# The test is meant to fail. Running it fills the build cache, as a developer's is.
(cd "$projects/go" && export GOMODCACHE="$cache/gomod" GOCACHE="$cache/gocache" GOFLAGS=-modcacherw CGO_ENABLED=0 && go mod download && { go test ./... >/dev/null || true; })
npm pack --loglevel=error "ms@$(node -p "require('$projects/node/package.json').dependencies.ms")" >/dev/null

# The packages are pure Python, so it does not matter which interpreter they were installed for.
rm -rf site wheels conda
if command -v micromamba >/dev/null; then
	micromamba create -q -y -p "$cache/conda" -c conda-forge --no-pyc $(cat "$projects/python/requirements.txt") >&2
	cp -RL conda/lib/python3.??/site-packages site
	rm -rf conda site/pip site/pip-*
else
	python3 -m pip install --quiet --disable-pip-version-check --target site --requirement "$projects/python/requirements.txt"
fi
mkdir wheels
(cd site && for pair in six:six.py python_dateutil:dateutil; do
	about=$(echo "${pair%:*}"-*.dist-info)
	python3 -m zipfile -c "../wheels/${about%.dist-info}-py3-none-any.whl" "${pair#*:}" "$about"
done)
touch installed
