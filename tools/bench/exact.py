"""Times both exact modes against Keel's ordinary mode."""

from collections.abc import Iterator

from comparison import Figure, at_least, at_most, loss_gap, speed_ups, spread, timed_seconds
from runner import Runner
from speed import peak_gibibytes

GOALS = {"basic": 0.9, "full": 0.75}


def exact(runner: Runner, steps: int, rounds: int) -> Iterator[Figure]:
    # Basic mode would otherwise take one thread.
    threads = f"run.threads={runner.threads}"
    by_round = [
        {mode: runner.run_keel(steps, [f"run.exact={mode}", threads]) for mode in ("off", *GOALS)}
        for _ in range(rounds)
    ]
    ordinary = [runs["off"] for runs in by_round]
    yield spread("Ordinary, seconds a step", timed_seconds(ordinary))
    yield spread("Ordinary, peak GiB", peak_gibibytes(ordinary))
    for mode, goal in GOALS.items():
        own = [runs[mode] for runs in by_round]
        yield at_least(f"{mode}, share of the ordinary speed", speed_ups(own, ordinary), goal)
        yield spread(f"{mode}, peak GiB", peak_gibibytes(own))
        gaps = [loss_gap(runs[mode], runs["off"]) for runs in by_round]
        yield at_most(f"{mode}, largest loss gap", [max(gaps)], runner.job.loss_tolerance)
