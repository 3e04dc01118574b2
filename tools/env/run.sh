#!/usr/bin/env bash
# Runs a command with the programs of the environment NAME first on PATH, and its folder in KEEL_ENV.
#
#   run.sh NAME COMMAND...
set -euo pipefail

KEEL_ENV=$("$(dirname "${BASH_SOURCE[0]}")/ensure.sh" "$1")
export KEEL_ENV PATH=$KEEL_ENV/bin:$PATH
shift
exec "$@"
