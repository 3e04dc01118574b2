"""Checks on a tiny model that time grows no faster than the work, and that memory stays flat."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from comparison import Figure, at_most, ratios, spread
from process import Run
from runner import Runner
from synthetic import write_random_rows

FACTOR = 10
# Work that grows in step with its size gives exactly FACTOR, so timing noise needs some room.
MOST_TIME = 1.25 * FACTOR
MOST_MEMORY = 1.02

VOCABULARY = 256
TINY = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
LENGTHS = {"prompt_ids": 8, "response_ids": 24}
ROWS = 100_000
STEPS = 100
ROWS_A_STEP = 64


def growth(runner: Runner, rounds: int) -> Iterator[Figure]:
    # Each pair is a run and one of FACTOR times its size.
    scales = (1, FACTOR) * rounds

    # A fixed cost would hide the growth.
    idle = min(train(runner, rows=ROWS_A_STEP).seconds_to_exit for _ in range(3))
    runs = [train(runner, rows=ROWS * scale) for scale in scales]
    yield from time_growth(ROWS, "rows", [run.seconds_to_exit - idle for run in runs])

    runs = [train(runner, rows_a_step=ROWS_A_STEP * scale) for scale in scales]
    tokens = ROWS_A_STEP * sum(LENGTHS.values())
    yield from time_growth(tokens, "tokens a step", [training_seconds(run) for run in runs])

    runs = [train(runner, steps=STEPS * scale) for scale in scales]
    yield from time_growth(STEPS, "steps", [training_seconds(run) for run in runs])

    peaks = [run.metric("perf/peak_memory_bytes") for run in runs[1::2]]
    rises = [peak[-1] / peak[STEPS - 1] for peak in peaks]
    yield spread(f"Peak MiB at step {STEPS}", [peak[STEPS - 1] / 2**20 for peak in peaks])
    yield at_most(f"Peak at step {STEPS * FACTOR:,}, over that", rises, MOST_MEMORY)


def train(runner: Runner, rows: int = ROWS, steps: int = 10, rows_a_step: int = 8) -> Run:
    """Starts with an empty cache, so that reading the rows counts."""
    with tempfile.TemporaryDirectory() as scratch:
        cache = f"data.cache_dir={scratch}/cache"
        overrides = (*runner.job.keel_overrides, cache)
        job = replace(runner.job, examples_a_step=rows_a_step, keel_overrides=overrides)
        write_random_rows(Path(scratch, job.file), rows, LENGTHS, VOCABULARY)
        return replace(runner, job=job, data=Path(scratch), sizes=TINY).run_keel(steps)


def training_seconds(run: Run) -> float:
    """Counts what comes between the steps, but not the start, which would hide their growth."""
    return run.seconds_to_exit - run.seconds_to_first_step()


def time_growth(size: int, unit: str, seconds: Sequence[float]) -> Iterator[Figure]:
    small, large = seconds[::2], seconds[1::2]
    yield spread(f"Seconds for {size:,} {unit}", small)
    yield at_most(f"Time for {size * FACTOR:,} {unit}, over that", ratios(large, small), MOST_TIME)
