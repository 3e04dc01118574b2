"""Measures the processor's peak matmul rate, in a process that sleeps between requests."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from process import environment

WORKER = Path(__file__).with_name("ceiling_worker.py")

# Each library's peak FLOP/s, by its name.
Rates = dict[str, float]


@contextmanager
def ceiling_meter(threads: int) -> Iterator[Callable[[], Rates]]:
    with subprocess.Popen(
        [sys.executable, WORKER],
        env=environment(threads),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as worker:

        def measure() -> Rates:
            assert worker.stdin and worker.stdout
            print(file=worker.stdin, flush=True)
            if not (line := worker.stdout.readline()):
                sys.exit(f"{WORKER} failed.")
            return dict(json.loads(line))

        yield measure


def higher(before: Rates, after: Rates) -> Rates:
    return {name: max(rate, after[name]) for name, rate in before.items()}
