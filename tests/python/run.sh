#!/usr/bin/env bash
# Installs the wheel beside PyTorch, and uses it outside the checkout. It runs in the python
# environment, from the checkout's root.
#
#   run.sh BUILD
set -euo pipefail

checkout=$PWD
build=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
fail() { echo "$*" >&2; exit 1; }

python -m venv --system-site-packages --without-pip "$work/venv"
pip --python "$work/venv/bin/python" install --quiet --no-index "$build"/wheel/*.whl
export PATH=$work/venv/bin:$PATH XDG_CACHE_HOME=$work/cache OMP_WAIT_POLICY=passive
cd "$work"

# `keel doctor` runs every fast kernel, so it also loads the libraries that are opened late.
built_in=$(sed -n 's/^CMAKE_PREFIX_PATH:[A-Z]*=//p' "$build/CMakeCache.txt")
LD_DEBUG=libs LD_DEBUG_OUTPUT=$work/loader keel doctor
grep -q 'libkeel.so' loader.* || fail "The loader left no record."
! grep -m 3 -F -e "$built_in" -e "$build" loader.* || fail "The package looks for files of its build."

cp -r "$checkout/configs" .
ln -s "$build/bin/keel_quickstart_data" venv/bin/
"$checkout/tools/quickstart/run.sh" "$work/venv/bin" | tail -n 22

python -m pytest --quiet -p no:cacheprovider --basetemp "$work/tests" "$checkout/tests/python"
