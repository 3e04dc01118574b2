#!/usr/bin/env bash
# Builds, checks and times Keel on a machine that has only a PyTorch wheel, nvcc, g++ and CMake, and
# the archive from `make bundle`. It needs no network. The benchmark also needs transformers.
#
#   run.sh [OPTION...] [STAGE...]
#
# Stages; by default all of them, in this order:
#   build             Keel, against the wheel and the bundle
#   doctor            keel doctor
#   verify            layouts against one rank, and a resumed run against an unbroken one
#   bench             Keel against transformers, at Qwen2.5-0.5B's shape
#
# Options:
#   --results FOLDER  for the reports (runs/gpu)
#   --work FOLDER     for the build, the models and the rows (build/gpu)
#   --python PROGRAM  the Python that has PyTorch (python3)
#   --keel PROGRAM    a Keel to use in place of the one that `build` makes
#   --device DEVICE   cuda or cpu (cuda)
#   --small           tiny sizes, to try this script; its timings mean nothing
#   --no-compile      does not time the peer under torch.compile
#
# `build` reads JOBS, CMAKE_ARGS and TORCH_CUDA_ARCH_LIST, which is by default this machine's GPUs.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
bundle=$root/bundle/keel-deps.tar.gz
results=$root/runs/gpu work=$root/build/gpu python=python3 keel="" device=cuda
stages=() sizes=() bench_options=()

fail() { printf '%s\n' "$@" >&2; exit 2; }

while (($# > 0)); do
  case $1 in
    build | doctor | verify | bench) stages+=("$1") ;;
    --results | --work | --python | --keel | --device)
      [[ -n ${2:-} ]] || fail "$1 needs a value."
      printf -v "${1#--}" %s "$2"
      shift ;;
    --small) sizes=(--small) ;;
    --no-compile) bench_options=(--no-compile) ;;
    -h | --help) sed -n '2,/^set /s/^# \?//p' "${BASH_SOURCE[0]}"; exit ;;
    *) fail "$1 is not a stage or an option; see --help." ;;
  esac
  shift
done
[[ $device == cuda || $device == cpu ]] || fail "--device is cuda or cpu, not $device."
((${#stages[@]} > 0)) || stages=(build doctor verify bench)
mkdir -p "$results" "$work"
results=$(realpath "$results") work=$(realpath "$work")
keel=$(realpath -m "${keel:-$work/keel/bin/keel}")

# Without a GPU, those that CI compiles for.
architectures() {
  "$python" -c 'import torch
found = {"%d.%d" % torch.cuda.get_device_capability(i) for i in range(torch.cuda.device_count())}
print(";".join(sorted(found)) or "8.0;9.0")'
}

stage_build() {
  [[ -f $bundle ]] || fail "$bundle is missing; run 'make bundle' where there is a network."
  local torch jobs cmake_args
  torch=$("$python" -c 'import torch; print(torch.__path__[0])') ||
    fail "$python has no PyTorch; name one that has with --python."
  TORCH_CUDA_ARCH_LIST=${TORCH_CUDA_ARCH_LIST:-$(architectures)}
  export TORCH_CUDA_ARCH_LIST
  # A compiler that reads libtorch's headers takes up to 2 GiB.
  jobs=${JOBS:-$(awk -v cores="$(nproc)" '/MemAvailable/ {
    n = int($2 / 2097152); print (n < 1 ? 1 : n < cores ? n : cores) }' /proc/meminfo)}
  read -ra cmake_args <<<"${CMAKE_ARGS:-}"
  if [[ ! -f $work/keel/CMakeCache.txt ]] && type -P ninja >/dev/null; then
    cmake_args+=(-G Ninja)
  fi

  # The files keep their times, so unpacking again makes nothing out of date.
  rm -rf "$work/deps"
  mkdir "$work/deps"
  tar -xzf "$bundle" -C "$work/deps"
  cmake -S "$root" -B "$work/keel" -DCMAKE_PREFIX_PATH="$work/deps;$torch" \
    -DKEEL_WITH_ARROW=OFF -DKEEL_WITH_CURL=OFF -DKEEL_BUILD_TESTS=OFF "${cmake_args[@]}"
  cmake --build "$work/keel" --parallel "$jobs" --target keel_command
  "$work/keel/bin/keel" --version
}

stage_doctor() { "$keel" doctor; }
stage_verify() { in_python verify_stage.py; }
stage_bench() { in_python bench_stage.py "${bench_options[@]}"; }

in_python() {
  PYTHONPATH=$root/tools/bench${PYTHONPATH:+:$PYTHONPATH} HF_HUB_OFFLINE=1 \
    "$python" -u "$root/tools/gpu/$1" "${@:2}" "${sizes[@]}" \
    --keel "$keel" --device "$device" --work "$work" --results "$results"
}

# Only a failed build stops the later stages.
verdict=0
for stage in "${stages[@]}"; do
  [[ $stage == build || -x $keel ]] || fail "$keel is missing; run the build stage first."
  SECONDS=0
  set +e
  (set -e; "stage_$stage") 2>&1 | tee "$results/$stage.txt"
  status=$?
  set -e
  outcome=passed
  ((status == 0)) || { outcome=FAILED verdict=1; }
  echo "The $stage stage $outcome after $SECONDS s." | tee -a "$results/$stage.txt"
  [[ $stage != build || $status == 0 ]] || break
done
exit "$verdict"
