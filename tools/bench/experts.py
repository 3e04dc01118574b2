"""Times SFT of a mixture of experts with random weights, against TRL and on two ranks."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from comparison import Figure, spread, timed_seconds
from jobs import BALANCED
from peer import Choices, Peer
from runner import Runner
from scaling import Layout, against_one_rank
from speed import against_peer, peak_gibibytes

MODEL_WRITER = Path(__file__).with_name("random_mixture.py")
BALANCE_COEFFICIENT = 0.001
EXPERT_PARALLEL = Layout(("parallel.dp=2", "parallel.ep=2"), 1.6)


@contextmanager
def with_mixture(runner: Runner) -> Iterator[Runner]:
    """The model is written by another process, so that this one never holds it."""
    coefficient = BALANCE_COEFFICIENT if runner.job.name == BALANCED.name else 0
    with tempfile.TemporaryDirectory() as folder:
        arguments = (MODEL_WRITER, runner.model, folder, coefficient)
        subprocess.run([sys.executable, *map(str, arguments)], check=True)
        yield replace(runner, model=Path(folder))


def experts(runner: Runner, steps: int, rounds: int, choices: Choices) -> Iterator[Figure]:
    with with_mixture(runner) as mixture:
        peer = Peer(mixture, choices)
        trl, keel = [], []
        for _ in range(rounds):
            trl.append(peer.run(steps))
            keel.append(mixture.run_keel(steps))
    yield spread("Keel, seconds a step", timed_seconds(keel))
    yield spread("Keel, peak GiB", peak_gibibytes(keel))
    yield from peer.figures()
    yield from against_peer(runner.job, keel, trl)


def expert_scaling(runner: Runner, steps: int, rounds: int) -> Iterator[Figure]:
    with with_mixture(replace(runner, threads=1)) as mixture:
        yield from against_one_rank("One rank", mixture, steps, rounds, {"ep": EXPERT_PARALLEL})
