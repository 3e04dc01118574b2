"""Measures the processor's best matrix-product rate, in a process that sleeps between requests."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from process import environment

WORKER = Path(__file__).with_name("ceiling_worker.py")


@dataclass(frozen=True)
class Rates:
    """In operations a second."""

    # Over several seconds, by library, each at the size that suits it best.
    sustained: dict[str, float]
    # Of the one fastest product. Only on an unsteady machine is it much higher.
    burst: float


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
            return Rates(**json.loads(line))

        yield measure


def between(before: Rates, after: Rates) -> Rates:
    means = {name: (rate + after.sustained[name]) / 2 for name, rate in before.sustained.items()}
    return Rates(means, max(before.burst, after.burst))
