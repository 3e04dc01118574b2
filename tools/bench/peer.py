"""Finds TRL's fastest settings for a job."""

import math
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

from comparison import Figure, loss_gap, timed_seconds
from process import Run, RunError
from runner import PeerSettings, Runner

MICRO_BATCHES = (1, 2, 4, 8)
CLEARLY_SLOWER = 1.05


@dataclass(frozen=True)
class Choices:
    """The values to try for each setting, plainest first."""

    micro_batches: tuple[int, ...]
    padding_free: tuple[bool, ...]
    compiled: tuple[bool, ...]


class Peer:
    """The first run searches, and later ones use what it found."""

    def __init__(self, runner: Runner, choices: Choices) -> None:
        self._runner = runner
        self._choices = choices
        self.settings: PeerSettings | None = None
        # Settings that failed or changed the losses, with the reason.
        self.rejected: dict[PeerSettings, str] = {}

    def run(self, steps: int) -> Run:
        if self.settings:
            return self._runner.run_trl(steps, self.settings)
        # Compiling pays only after the warm-up, so whole runs decide it, and the winner's is kept.
        batching = self._fastest_batching()
        first, *others = (replace(batching, compiled=each) for each in self._choices.compiled)
        runs = {first: self._runner.run_trl(steps, first)}
        runs |= {each: run for each in others if (run := self._attempt(each, runs[first]))}
        self.settings = min(runs, key=lambda each: statistics.median(timed_seconds([runs[each]])))
        return runs[self.settings]

    def figures(self) -> Iterator[Figure]:
        yield Figure("TRL, settings used", str(self.settings))
        yield from (Figure(f"TRL, {each}", reason) for each, reason in self.rejected.items())

    def _fastest_batching(self) -> PeerSettings:
        """Times the step after the warm-up at growing sizes, until it is clearly slower."""
        ladders = self._ladders()
        plainest = ladders[0][0]
        if sum(map(len, ladders)) == 1:
            return plainest
        baseline = self._runner.run_trl(2, plainest)
        seconds = {plainest: baseline.step_seconds()[-1]}
        for ladder in ladders:
            best = math.inf
            for each in ladder:
                run = baseline if each == plainest else self._attempt(each, baseline)
                if not run or run.step_seconds()[-1] > CLEARLY_SLOWER * best:
                    break
                seconds[each] = run.step_seconds()[-1]
                best = min(best, seconds[each])
        return min(seconds, key=seconds.__getitem__)

    def _ladders(self) -> list[list[PeerSettings]]:
        """Growing micro-batches, padded and padding-free.

        Packing is not tried: it moves rows between steps, and within a step it is padding-free.
        """
        job = self._runner.job
        sizes = sorted({min(size, job.examples_a_step) for size in self._choices.micro_batches})
        # TRL's DPO has no padding-free mode, and a lone row has no padding.
        modes = (False,) if job.has_reference() else self._choices.padding_free
        return [
            [PeerSettings(size, mode) for size in sizes if size > 1 or mode == modes[0]]
            for mode in modes
        ]

    def _attempt(self, settings: PeerSettings, baseline: Run) -> Run | None:
        try:
            run = self._runner.run_trl(len(baseline.logged), settings)
        except RunError as error:
            print(error, file=sys.stderr)
            self.rejected[settings] = "fails"
            return None
        if loss_gap(run, baseline) > self._runner.job.loss_tolerance:
            self.rejected[settings] = "changes the loss"
            return None
        return run
