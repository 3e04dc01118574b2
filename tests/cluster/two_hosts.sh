#!/usr/bin/env bash
# Trains under the real torchrun on two hosts, which are network namespaces joined by a veth pair.
# It needs root, iproute2, and torchrun and python on PATH.
#
#   two_hosts.sh KEEL
set -euo pipefail

keel=$(realpath "$1")
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
work=$(mktemp -d)
hosts=("keel-$$-0" "keel-$$-1")
agents=()

clean_up() {
  for host in "${hosts[@]}"; do
    ip netns pids "$host" | xargs --no-run-if-empty kill -KILL
    ip netns delete "$host"
  done
  wait
  rm -rf "$work"
}
trap 'clean_up 2>/dev/null' EXIT

fail() {
  tail -n 30 "$work"/host-*.log >&2
  echo "FAILED: $1" >&2
  exit 1
}

for host in "${hosts[@]}"; do ip netns add "$host"; done
ip link add name wire netns "${hosts[0]}" type veth peer name wire netns "${hosts[1]}"
for i in 0 1; do
  ip -n "${hosts[i]}" address add "192.0.2.$((i + 1))/24" dev wire
  ip -n "${hosts[i]}" link set wire up
  ip -n "${hosts[i]}" link set lo up
done

cd "$work"
export XDG_CACHE_HOME=$work/cache OMP_NUM_THREADS=1
cp -r "$here"/../data/checkpoint_format_1/{job.toml,rows.jsonl,start} .

# start RESTARTS OVERRIDE...: two ranks on each host. `nodes` may give torchrun a range of hosts.
start() {
  for i in 0 1; do
    ip netns exec "${hosts[i]}" timeout 300 torchrun --nnodes "${nodes:-2}" --nproc-per-node 2 \
      --max-restarts "$1" --rdzv-backend c10d --rdzv-endpoint 192.0.2.1:29400 \
      --rdzv-conf "is_host=$((1 - i)),last_call_timeout=5" \
      --local-addr "192.0.2.$((i + 1))" \
      --no-python "$keel" train job.toml parallel.sp=2 parallel.zero=3 "${@:2}" \
      >"host-$i.log" 2>&1 &
    agents[i]=$!
  done
}

# await_lines RUN COUNT
await_lines() {
  for _ in {1..2400}; do
    [[ -f $1/metrics.jsonl && $(wc -l <"$1/metrics.jsonl") -ge $2 ]] && return
    sleep 0.05
  done
  fail "$1 did not reach step $2"
}

ranks_on() { ip netns pids "$1" | xargs -r ps -o pid=,comm= -p | awk '$2 == "keel" { print $1 }'; }

echo "Two hosts give the numbers of one rank."
"$keel" train job.toml run.dir=one >/dev/null
start 0 run.dir=two
for agent in "${agents[@]}"; do wait "$agent" || fail "torchrun failed"; done
python "$here/same_numbers.py" one two || fail "the numbers differ"

echo "After a rank is killed, torchrun's restart ends with the unbroken run's weights."
long=(trainer.steps=60 checkpoint.every=5)
start 0 run.dir=unbroken "${long[@]}"
for agent in "${agents[@]}"; do wait "$agent" || fail "torchrun failed"; done
start 3 run.dir=restarted "${long[@]}"
await_lines restarted 12
kill -KILL "$(ranks_on "${hosts[1]}" | head -n 1)"
for agent in "${agents[@]}"; do wait "$agent" || fail "torchrun did not recover"; done
grep -q "resuming after step" host-*.log || fail "the run did not resume"
cmp {unbroken,restarted}/model/model.safetensors || fail "the weights differ"
python "$here/same_numbers.py" unbroken restarted || fail "the logs differ"

echo "In exact mode, a job that loses a host goes on with the other, and ends with the same weights."
exact=("${long[@]}" run.exact=basic trainer.micro_batch_tokens=8)
start 0 run.dir=both "${exact[@]}"
for agent in "${agents[@]}"; do wait "$agent" || fail "torchrun failed"; done
nodes=1:2 start 3 run.dir=shrunk "${exact[@]}"
await_lines shrunk 12
ip netns pids "${hosts[1]}" | xargs kill -KILL
wait "${agents[1]}" || true
wait "${agents[0]}" || fail "torchrun did not go on"
grep -q "4 ranks" host-*.log || fail "the run did not start on both hosts"
grep -q "resuming after step" host-0.log || fail "the run did not resume"
cmp {both,shrunk}/model/model.safetensors || fail "the weights differ"

echo "When SIGUSR1 kills the torchrun that hosts the store, all ranks save and stop."
start 0 run.dir=orphaned trainer.steps=1000000
await_lines orphaned 3
kill -USR1 "$(pgrep -P "${agents[0]}")"
killed_at=$SECONDS
while [[ -n $(ranks_on "${hosts[0]}")$(ranks_on "${hosts[1]}") ]]; do
  ((SECONDS - killed_at < 60)) || fail "a rank trains on"
  sleep 0.5
done
grep -m 1 "which is saved" host-0.log || fail "the ranks did not save"
kill "${agents[1]}" 2>/dev/null || true # It would go on looking for the other torchrun.
wait "${agents[@]}" || true

echo "When the link is cut, every rank ends with an error."
start 0 run.dir=cut trainer.steps=1000000 parallel.timeout_seconds=15
await_lines cut 3
ip -n "${hosts[0]}" link set wire down
cut_at=$SECONDS
while [[ -n $(ranks_on "${hosts[0]}")$(ranks_on "${hosts[1]}") ]]; do
  ((SECONDS - cut_at < 60)) || fail "a rank hangs"
  sleep 0.5
done
for i in 0 1; do
  grep -m 1 -E "^keel: .*(stopped answering|lost the other ranks) in step" "host-$i.log" ||
    fail "host $i did not say why"
done
echo "All ended within $((SECONDS - cut_at)) s."
