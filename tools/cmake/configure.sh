#!/usr/bin/env bash
# Configures the folder BUILD against the environment in KEEL_ENV, unless it already is.
#
#   configure.sh BUILD [CMAKE_ARGUMENT...]
set -euo pipefail

build=$1
shift
stamp=$build/.environment

if [[ ! -f $build/build.ninja || $(cat "$stamp" 2>/dev/null) != "$KEEL_ENV" ]]; then
  # Flags from another conda environment, if one is active, would mix in its libraries.
  env -u CXXFLAGS -u CPPFLAGS -u LDFLAGS -u CMAKE_PREFIX_PATH \
    cmake --fresh --log-level=WARNING -S . -B "$build" -G Ninja \
    -DCMAKE_CXX_COMPILER="$KEEL_ENV/bin/g++" -DCMAKE_PREFIX_PATH="$KEEL_ENV" "$@"
  echo "$KEEL_ENV" >"$stamp"
elif (($# > 0)); then
  cmake --log-level=WARNING -S . -B "$build" "$@"
fi
