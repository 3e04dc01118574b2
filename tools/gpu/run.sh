#!/usr/bin/env bash
# Builds, checks and times Keel on a GPU machine. `run.sh --help` lists the stages and options.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
python=python3 previous=""
for argument in "$@"; do
  [[ $previous != --python ]] || python=$argument
  [[ $argument != --python=* ]] || python=${argument#*=}
  previous=$argument
done
type -P "$python" >/dev/null || { echo "$python is not a program; see --python." >&2; exit 2; }

export PYTHONPATH=$here/../bench${PYTHONPATH:+:$PYTHONPATH} HF_HUB_OFFLINE=1
exec "$python" -u "$here/main.py" "$@"
