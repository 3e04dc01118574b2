#!/usr/bin/env bash
# SFT, DPO, online GRPO and `keel verify` on a small model. Each call replaces its earlier runs.
#
#   run.sh FOLDER_OF_THE_PROGRAMS
set -euo pipefail

bin=$1

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

rm -rf runs/quickstart/{sft,dpo,grpo}
show "$bin/keel_quickstart_data" data/quickstart
show "$bin/keel" train configs/quickstart_sft.toml
show "$bin/keel" train configs/quickstart_dpo.toml
show "$bin/keel" eval configs/quickstart_grpo.toml
show "$bin/keel" train configs/quickstart_grpo.toml
printf '\nThe likeliest answers to some held-out lists, after GRPO:\n'
"$bin/keel" generate runs/quickstart/grpo --split eval sample.temperature=0 sample.responses=1 |
  sed -nE '1,6s/.*"prompt":"([^"]*)","responses":\["([^"]*)"\],"rewards":\[([01]).*/  \1\2    reward \3/p'
show "$bin/keel" verify configs/quickstart_dpo.toml
