"""Judges figures against their goals, and sets them out as a table."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from process import Run

T = TypeVar("T")


@dataclass(frozen=True)
class Figure:
    measure: str
    value: str
    goal: str = ""
    met: bool = True

    def cells(self) -> dict[str, str]:
        verdict = ("met" if self.met else "missed") if self.goal else ""
        return {"Measure": self.measure, "Figure": self.value, "Goal": self.goal, "Result": verdict}


def spread(measure: str, values: Sequence[float]) -> Figure:
    return Figure(measure, median_and_range(values))


def at_least(measure: str, values: Sequence[float], goal: float | None) -> Figure:
    if goal is None:
        return spread(measure, values)
    met = statistics.median(values) >= goal
    return Figure(measure, median_and_range(values), f"at least {goal:.3g}", met)


def at_most(measure: str, values: Sequence[float], goal: float | None) -> Figure:
    if goal is None:
        return spread(measure, values)
    met = statistics.median(values) <= goal
    return Figure(measure, median_and_range(values), f"at most {goal:.3g}", met)


def ratios(tops: Sequence[float], bottoms: Sequence[float]) -> list[float]:
    return [top / bottom for top, bottom in zip(tops, bottoms, strict=True)]


def timed(steps: Sequence[T]) -> Sequence[T]:
    """Leaves out the first step as a warm-up, unless it is the only one."""
    return steps[1:] or steps


def timed_seconds(runs: Sequence[Run]) -> list[float]:
    return [seconds for run in runs for seconds in timed(run.step_seconds())]


def speed_ups(runs: Sequence[Run], baselines: Sequence[Run]) -> list[float]:
    """One for each timed step, since steps differ in length."""
    return ratios(timed_seconds(baselines), timed_seconds(runs))


def loss_gap(first: Run, second: Run) -> float:
    losses = zip(first.metric("loss"), second.metric("loss"), strict=True)
    return max(relative_gap(a, b) for a, b in losses)


def loss_agreement(
    measure: str, runs: Sequence[Run], baselines: Sequence[Run], tolerance: float
) -> Figure:
    gap = max(loss_gap(*pair) for pair in zip(runs, baselines, strict=True))
    return Figure(measure, f"{gap:.1e}", f"at most {tolerance:.0e}", gap <= tolerance)


def relative_gap(a: float, b: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b)):
        return math.inf
    return 0.0 if a == b else abs(a - b) / max(abs(a), abs(b))


def median_and_range(values: Sequence[float]) -> str:
    median = f"{statistics.median(values):.2f}"
    return f"{median} ({min(values):.2f} to {max(values):.2f})" if len(values) > 1 else median


def markdown_table(rows: Sequence[dict[str, str]]) -> str:
    header = list(rows[0])
    body = [list(row.values()) for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(
        f"| {' | '.join(map(str.ljust, row, widths))} |" for row in (header, rule, *body)
    )
