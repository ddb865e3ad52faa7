#!/bin/sh
# Installs the pinned CloudCLI server, and a Chromium for its Browser tools.
set -eu
cd "$(dirname "$0")/../.."
. tools/install.sh

need git git
# Its SQLite module is compiled wherever no build of it can be downloaded.
need g++ g++
need python3 python3
command -v chromium >/dev/null || need chromium-headless-shell chromium-headless-shell
# Optimising that module would take longer than all of the tests.
export CFLAGS=-O0 CXXFLAGS=-O0
npm_install tools/cloudcli
