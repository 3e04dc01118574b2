#!/usr/bin/env bash
# Checks the CUDA build on a machine that need not have a GPU: that it holds code for sm_80 and sm_90,
# and that on the CPU it trains to the numbers of the CPU build.
#
#   run.sh CUDA_BUILD CPU_BUILD
set -euo pipefail

cuda=$(realpath "$1")
cpu=$(realpath "$2")
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$here"/../data/checkpoint_format_1/{job.toml,rows.jsonl,start} .
export XDG_CACHE_HOME=$work/cache CUDA_VISIBLE_DEVICES=

fail() {
  echo "FAILED: $1" >&2
  exit 1
}

cuobjdump --list-elf "$cuda/lib/libkeel.so" >code.txt
for architecture in sm_80 sm_90; do
  grep -q "$architecture" code.txt || fail "there is no code for $architecture"
done

# In bfloat16 with 16-byte loads, the fused kernels must keep to registers. Local memory would add to
# the bytes that they move.
cuobjdump --dump-resource-usage "$cuda/lib/libkeel.so" >resources.txt
for kernel in SwiGluForward SwiGluBackward RotateHeads RmsNormForward RmsNormBackward RmsNormWeightSums; do
  grep -A1 "${kernel}IN3c108BFloat16ELi8E" resources.txt | grep -o "STACK:[0-9]*" | sort -u >stack.txt || true
  [[ $(cat stack.txt) == STACK:0 ]] || fail "$kernel is missing, or uses local memory"
done

"$cuda/bin/keel" doctor | tee doctor.txt
grep -q "^back ends .*nccl" doctor.txt || fail "NCCL is not registered"

"$cpu/bin/keel" train job.toml run.dir=cpu >/dev/null
"$cuda/bin/keel" train job.toml run.dir=cuda parallel.dp=2 parallel.zero=3
python3 "$here/../cluster/same_numbers.py" cpu cuda || fail "the two builds differ"

status=0
"$cuda/bin/keel" train job.toml run.device=cuda 2>refusal.txt || status=$?
((status == 2)) && grep "no GPU was found" refusal.txt || fail "run.device=cuda was not refused"
echo "The CUDA build is whole, and trains on the CPU."
