#!/usr/bin/env bash
# Prints the folder of the environment NAME, creating it first if it is missing.
#
#   ensure.sh NAME
#
# NAME.txt, beside this script, lists its conda-forge packages, and NAME.pip.txt, if there is one,
# its PyPI packages. The folder's name holds a hash of the lists, so clones with the same pins share
# it. It lies under KEEL_ENV_ROOT, by default ~/.cache/keel/envs.
set -euo pipefail

name=${1:?usage: ensure.sh NAME}
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
conda_list=$here/$name.txt
pip_list=$here/$name.pip.txt

packages() { [[ ! -f $1 ]] || grep -Ev '^\s*(#|$)' "$1"; }
fail() { printf '%s\n' "$@" >&2; exit 1; }

[[ -f $conda_list ]] || fail "There is no environment '$name': $conda_list is missing."
[[ $(uname -sm) == "Linux x86_64" ]] ||
  fail "The pinned environment is for Linux on x86-64, and this is $(uname -sm)." \
    "docs/building.md shows how to build against your own libtorch."

hash=$({ packages "$conda_list"; packages "$pip_list"; } | sha256sum | cut -c1-10)
root=${KEEL_ENV_ROOT:-${XDG_CACHE_HOME:-$HOME/.cache}/keel/envs}
[[ $root == /* ]] || root=$PWD/$root
prefix=$root/$name-$hash

create() {
  local installer specs
  installer=$(type -P micromamba || type -P mamba || type -P conda) ||
    fail "Keel gets its compiler and libraries from conda-forge, and needs micromamba, mamba or" \
      "conda on PATH to fetch them. micromamba is a single file; to install it, see" \
      "    https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" \
      "To build against your own libtorch instead, see docs/building.md."
  echo "Creating the $name environment in $prefix"
  rm -rf "$prefix" # What an interrupted attempt left.
  mapfile -t specs < <(packages "$conda_list")
  # The solver takes CUDA packages only if it believes in a driver, and none is needed to build.
  CONDA_OVERRIDE_CUDA=${CONDA_OVERRIDE_CUDA-13.0} "$installer" create --yes --prefix "$prefix" \
    --override-channels --channel conda-forge "${specs[@]}"
  [[ ! -f $pip_list ]] || "$prefix/bin/python" -m pip install --quiet --requirement "$pip_list"
  touch "$prefix/.complete"
}

if [[ ! -f $prefix/.complete ]]; then
  mkdir -p "$root"
  exec 9>"$prefix.lock"
  flock 9
  [[ -f $prefix/.complete ]] || create >&2
fi
echo "$prefix"
