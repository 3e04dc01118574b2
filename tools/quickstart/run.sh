#!/usr/bin/env bash
# SFT, DPO and `keel verify` on a small model. Each call replaces its two earlier runs.
#
#   run.sh FOLDER_OF_THE_PROGRAMS
set -euo pipefail

bin=$1

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

rm -rf runs/quickstart/sft runs/quickstart/dpo
show "$bin/keel_quickstart_data" data/quickstart
show "$bin/keel" train configs/quickstart_sft.toml
show "$bin/keel" train configs/quickstart_dpo.toml
show "$bin/keel" verify configs/quickstart_dpo.toml
