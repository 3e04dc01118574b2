"""Measures the processor's best matrix-product rate, in a process that sleeps between requests."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from process import environment

WORKER = Path(__file__).with_name("ceiling_worker.py")

# Operations a second, by library.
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


def best_of(first: Rates, second: Rates) -> Rates:
    return {library: max(rate, second[library]) for library, rate in first.items()}
