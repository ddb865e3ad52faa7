#!/bin/sh
# Installs the Chromium that the tests and the benchmark of the web page drive.
set -eu
cd "$(dirname "$0")/../.."
. tools/install.sh

need chromium-headless-shell chromium-headless-shell
