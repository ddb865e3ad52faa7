#!/bin/sh
# Installs the pinned Aider in .cache/aider, unless that has been done.
set -eu
cd "$(dirname "$0")/../.."
. tools/install.sh

pins=$PWD/tools/moreagents/requirements.txt
enter_cache aider "$(cat tools/moreagents/aider.sh "$pins"; python3 --version)"
# The environment's python is a link, which leads nowhere once that Python has been removed.
[ ! -e installed ] || [ ! -x bin/python ] || exit 0
echo "Installing the pinned Aider" >&2

# find_python prints the real path of a Python that Aider supports.
find_python() {
	for name in python3 python3.12 python3.11 python3.10 conda/bin/python3; do
		"$name" -c 'import ensurepip, os, sys
assert (3, 10) <= sys.version_info[:2] <= (3, 12)
print(os.path.realpath(sys.executable))' 2>/dev/null && return
	done
	return 1
}

if ! find_python >/dev/null; then
	if command -v micromamba >/dev/null; then
		micromamba create -q -y -p "$cache/conda" -c conda-forge python=3.12 >&2
	else
		install_packages python3 python3-venv
	fi
fi
python=$(find_python) || {
	echo "Aider needs Python 3.10, 3.11 or 3.12. Install one of them, or micromamba." >&2
	exit 1
}

# uv installs these hundred packages in seconds, where pip takes a minute.
rm -rf bin lib
"$python" -m venv "$cache"
bin/pip install --quiet --disable-pip-version-check uv==0.13.15
bin/uv pip install --quiet --python "$cache/bin/python" --no-deps --requirement "$pins"

# A sandbox cannot save compiled modules, so those that every turn imports are compiled now.
unset PYTHONDONTWRITEBYTECODE PYTHONPYCACHEPREFIX
LITELLM_LOCAL_MODEL_COST_MAP=True bin/python -c 'import aider.main, litellm, networkx, numpy, openai.resources, scipy.sparse'
touch installed
