"""Times Keel from the command to the first step, with the data cached."""

from collections.abc import Iterator

from comparison import Figure, at_most
from runner import Runner

GOAL_SECONDS = 2
LAUNCHES_A_ROUND = 3


def start(runner: Runner, rounds: int) -> Iterator[Figure]:
    runner.examples(steps=1)  # Fills the cache.
    runs = [runner.run_keel(steps=1) for _ in range(rounds * LAUNCHES_A_ROUND)]
    seconds = [run.seconds_to_first_step() for run in runs]
    yield at_most(f"Seconds to the first step, over {len(runs)} launches", seconds, GOAL_SECONDS)
