#!/usr/bin/env bash
# Checks all C++ and Python, tests too. It runs in the lint environment, from the checkout's root.
#
#   run.sh BUILD JOBS    checks, with the compile commands of the folder BUILD
#   run.sh --fix         formats
set -euo pipefail

mapfile -t cpp < <(find framework losses models parallel python rewards tests tools trainers \
  -name '*.cc' -o -name '*.h' -o -name '*.cu' | sort)

if [[ $1 == --fix ]]; then
  clang-format -i "${cpp[@]}"
  ruff format --quiet
  exit
fi

clang-format --dry-run --Werror "${cpp[@]}"
ruff format --check
ruff check
mypy
python tests/tools/lint/check_layers_test.py
python tests/tools/data/gsm8k_test.py
python tools/lint/check_layers.py
python tools/lint/tidy.py "$1" --jobs "$2"
