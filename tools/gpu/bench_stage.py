"""Times Keel against transformers, on the same weights and rows.

A task fails if a side cannot run or if their numbers disagree. Speed is reported, not judged.
"""

import statistics
import tomllib
from collections.abc import Iterator, Sequence
from functools import partial

from comparison import relative_gap
from journal import PASSED, Journal
from sides import Sides
from stage import Context, Figures, Step, Task, TaskError

KEEL, PEER = "Keel", "transformers"
DEFAULTS, GOALS = "Keel at its defaults", "the goals, in alternating rounds"
WARM_UP_STEPS = 1
ROUNDS = 2
# In rows. The first is tried first.
PEER_MICRO_BATCHES = (16, 8, 32)
# The peer does not sum in a fixed order either.
UNORDERED = "run.deterministic=false"
# Relative, over the first steps. The sides round to bfloat16 at different places.
TOLERANCES = {"loss": 5e-3, "grad_norm": 5e-2}
COMPARED_STEPS = 3


class Bench:
    def __init__(self, context: Context, journal: Journal, compiles: bool) -> None:
        self.sides = Sides(context)
        self._journal = journal
        self._mode = ["--compile"] if compiles else []

    def prepare_in_background(self) -> None:
        first = self._peer_settings(PEER_MICRO_BATCHES[0])
        self.sides.prepare_in_background(first if self._mode else None)

    def task_for_defaults(self) -> Task:
        return Task(DEFAULTS, "bench", partial(self._time, KEEL, []))

    def task_for_peer(self) -> Task:
        return self._task(PEER, self._peer_settings(PEER_MICRO_BATCHES[0]))

    def tasks_for_keel_settings(self) -> Iterator[Task]:
        row = self.sides.work.row_tokens
        yield self._task(KEEL, [UNORDERED])
        for key, rows in (
            ("micro_batch", 16),
            ("micro_batch", 48),
            ("head_chunk", 4),
            ("head_chunk", 16),
        ):
            yield self._task(KEEL, [UNORDERED, f"trainer.{key}_tokens={rows * row}"])

    def tasks_for_peer_settings(self) -> Iterator[Task]:
        for rows in PEER_MICRO_BATCHES[1:]:
            yield self._task(PEER, self._peer_settings(rows))
        if self._mode:
            yield self._task(PEER, [f"--micro-batch={PEER_MICRO_BATCHES[0]}"])

    def task_for_goals(self) -> Task:
        return Task(GOALS, "bench", self._alternate)

    def _peer_settings(self, rows: int) -> list[str]:
        return [f"--micro-batch={rows}", *self._mode]

    def _task(self, side: str, settings: list[str]) -> Task:
        run = partial(self._trial, side, settings)
        return Task(f"{side}, {' '.join(settings)}", "bench", run, runs_keel=side == KEEL)

    def _trial(self, side: str, settings: list[str]) -> Figures:
        """The search may try sizes that this GPU cannot hold."""
        try:
            return self._time(side, settings)
        except TaskError as error:
            if "out of memory" not in str(error).lower():
                raise
            return {"detail": "does not fit"}

    def _time(self, side: str, settings: list[str]) -> Figures:
        steps = self._run(side, settings)
        found = {"side": side, "settings": settings, **self._figures(steps)}
        if side == KEEL:
            trainer = tomllib.loads((self.sides.run_dir / "config.toml").read_text())["trainer"]
            found["detail"] += (
                f", MFU {timed_median(steps, 'perf/mfu'):.1%}, micro-batch "
                f"{trainer['micro_batch_tokens']}, head chunk {trainer['head_chunk_tokens']}"
            )
        for name, other in self._timings(PEER if side == KEEL else KEEL).items():
            if faults := disagreements(found["first_steps"], other["first_steps"]):
                raise TaskError(f"It disagrees with {name}: {faults}", found)
        return found

    def _run(self, side: str, settings: Sequence[str]) -> list[Step]:
        return self.sides.run_keel(settings) if side == KEEL else self.sides.run_peer(settings)

    def _figures(self, steps: list[Step]) -> Figures:
        seconds, work = timed_median(steps, "perf/step_seconds"), self.sides.work
        rate, peak = work.step_tokens() / seconds, steps[-1]["perf/peak_memory_bytes"]
        return {
            "tokens_per_second": rate,
            "flops_per_second": work.step_flops() / seconds,
            "peak_memory_bytes": peak,
            "step_seconds": [step["perf/step_seconds"] for step in steps],
            "first_steps": [
                {key: step[key] for key in TOLERANCES} for step in steps[:COMPARED_STEPS]
            ],
            "detail": f"{rate:,.0f} tokens/s, {peak / 2**30:.1f} GiB",
        }

    def _timings(self, side: str) -> dict[str, Figures]:
        entries = self._journal.entries.items()
        return {
            name: each
            for name, each in entries
            if each.get("side") == side and each["status"] == PASSED
        }

    def _fastest(self, side: str) -> list[str]:
        if not (timings := self._timings(side)):
            raise TaskError(f"{side} has no timing to choose its settings from.")
        return list(max(timings.values(), key=lambda each: each["tokens_per_second"])["settings"])

    def _alternate(self) -> Figures:
        """Times all three again, so that the ratios are of one run and not of a search's luck."""
        entrants = {
            "defaults": (KEEL, []),
            "best": (KEEL, self._fastest(KEEL)),
            "peer": (PEER, self._fastest(PEER)),
        }
        seconds: dict[str, list[float]] = {name: [] for name in entrants}
        for name in [*entrants] * ROUNDS:
            steps = self._run(*entrants[name])[WARM_UP_STEPS:]
            seconds[name] += [step["perf/step_seconds"] for step in steps]
        tokens = self.sides.work.step_tokens()
        rates = {name: tokens / statistics.median(each) for name, each in seconds.items()}
        best, peer = (" ".join(entrants[name][1]) or "defaults" for name in ("best", "peer"))
        return {
            "rates": rates,
            "step_seconds": seconds,
            "detail": f"Keel with {best}; the peer with {peer}",
        }


def timed_median(steps: list[Step], key: str) -> float:
    return statistics.median(step[key] for step in steps[WARM_UP_STEPS:])


def disagreements(own: list[Step], other: list[Step]) -> str:
    return "; ".join(
        f"step {number}'s {key} is {ours[key]} against {theirs[key]}"
        for number, (ours, theirs) in enumerate(zip(own, other, strict=True), start=1)
        for key, tolerance in TOLERANCES.items()
        if relative_gap(ours[key], theirs[key]) > tolerance
    )
