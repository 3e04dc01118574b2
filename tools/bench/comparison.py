"""Judges the two sides' runs of a job, and sets them out as a table."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner import Run

WARM_UP_STEPS = 1
REQUIRED_SPEED_UP = 1.25
# Relative. The sides round differently in float32, and each Adam step magnifies that.
LOSS_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Comparison:
    job: str
    trl_micro_batch: int
    # A run for each round.
    keel: list[Run]
    trl: list[Run]

    def speed_ups(self) -> list[float]:
        """One for each timed step, since steps differ in length."""
        steps = zip(timed_seconds(self.keel), timed_seconds(self.trl), strict=True)
        return [trl / keel for keel, trl in steps]

    def losses(self) -> Iterator[tuple[int, float, float]]:
        """The step, Keel's loss and TRL's, for every step of every round."""
        for keel, trl in zip(self.keel, self.trl, strict=True):
            for step, (ours, theirs) in enumerate(zip(keel.losses, trl.losses, strict=True), 1):
                yield step, ours, theirs

    def failures(self) -> Iterator[str]:
        for step, keel, trl in self.losses():
            if relative_gap(keel, trl) > LOSS_TOLERANCE:
                yield f"{self.job}: the loss of step {step} is {keel} in Keel and {trl} in TRL."
                break
        speed_up = statistics.median(self.speed_ups())
        if speed_up < REQUIRED_SPEED_UP:
            yield f"{self.job}: Keel is {speed_up:.2f} times as fast, under {REQUIRED_SPEED_UP}."

    def cells(self) -> dict[str, str]:
        gap = max(relative_gap(keel, trl) for _, keel, trl in self.losses())
        return {
            "Job": self.job,
            "Keel s/step": median_and_range(timed_seconds(self.keel)),
            "TRL s/step": median_and_range(timed_seconds(self.trl)),
            "Speed-up": median_and_range(self.speed_ups()),
            "Keel GiB": peak_gibibytes(self.keel),
            "TRL GiB": peak_gibibytes(self.trl),
            "TRL micro-batch": str(self.trl_micro_batch),
            "Loss gap": f"{gap:.1e}",
        }


def markdown_table(rows: Sequence[dict[str, str]]) -> str:
    header = list(rows[0])
    body = [list(row.values()) for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(
        f"| {' | '.join(map(str.ljust, row, widths))} |" for row in (header, rule, *body)
    )


def timed_seconds(runs: Sequence[Run]) -> list[float]:
    return [seconds for run in runs for seconds in run.step_seconds[WARM_UP_STEPS:]]


def relative_gap(a: float, b: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b)):
        return math.inf
    return 0.0 if a == b else abs(a - b) / max(abs(a), abs(b))


def median_and_range(values: Sequence[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def peak_gibibytes(runs: Sequence[Run]) -> str:
    return f"{max(run.peak_bytes for run in runs) / 2**30:.2f}"
