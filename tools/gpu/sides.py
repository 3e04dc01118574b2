"""Runs either side of the benchmark, with one choice of its settings, in a process of its own."""

import shutil
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jobs import CLIP_NORM, LEARNING_RATE
from stage import Stage, Step, read_steps
from workload import Workload

WARM_UP_STEPS = 3
PEER_WORKER = Path(__file__).with_name("peer_worker.py")


@dataclass(frozen=True)
class Side:
    name: str
    settings: tuple[str, ...]


def keel_side(micro_batch_tokens: int, head_chunk_tokens: int) -> Side:
    sizes = (f"{micro_batch_tokens=}", f"{head_chunk_tokens=}")
    return Side("Keel", tuple(f"trainer.{size}" for size in sizes))


def peer_side(micro_batch: int, compiled: bool = False) -> Side:
    size = f"--micro-batch={micro_batch}"
    if compiled:
        return Side("transformers, compiled", (size, "--compile"))
    return Side("transformers", (size,))


def median(runs: Sequence[list[Step]], key: str = "perf/step_seconds") -> float:
    return statistics.median(step[key] for run in runs for step in run[WARM_UP_STEPS:])


class Bench:
    def __init__(self, stage: Stage, work: Workload) -> None:
        self.run_dir = stage.folder / "run"  # Of the latest run.
        self.trials: list[dict[str, object]] = []
        model, rows = stage.folder / "model", stage.write_rows("rows.jsonl", work.rows())
        work.write_model(model)
        job = stage.write_config(
            model={"path": str(model)},
            data={"train": str(rows), "shuffle": False, "max_length": work.row_tokens + 1},
            loss={"report_accuracy": False},  # The peer computes none.
            trainer={"steps": work.steps, "global_batch": work.global_batch},
            optimizer={"lr": LEARNING_RATE, "clip_norm": CLIP_NORM},
            checkpoint={"keep": 0},
        )
        self._keel = [str(stage.keel), "train", str(job), "run.dtype=bfloat16"]
        # The peer does not sum in a fixed order either.
        self._keel += [f"run.dir={self.run_dir}", "run.deterministic=false"]
        self._peer = [
            sys.executable,
            str(PEER_WORKER),
            f"--model={model}",
            f"--rows={rows}",
            f"--run-dir={self.run_dir}",
            f"--device={stage.device}",
            f"--steps={work.steps}",
            f"--global-batch={work.global_batch}",
        ]

    def run(self, side: Side, seconds: float = 120) -> list[Step] | None:
        """Gives nothing if the run fails, as when it does not fit, or takes over `seconds`."""
        shutil.rmtree(self.run_dir, ignore_errors=True)
        command = [*(self._keel if side.name == "Keel" else self._peer), *side.settings]
        steps = None
        try:
            subprocess.run(command, check=True, capture_output=True, text=True, timeout=seconds)
            steps = read_steps(self.run_dir)
            result = f"{median([steps]):.4f} s a step"
        except subprocess.CalledProcessError as error:
            result = f"failed with status {error.returncode}: {error.stderr.strip()[-600:]}"
        except subprocess.TimeoutExpired:
            result = f"stopped after {seconds:.0f} s"
        print(f"{side.name}, {' '.join(side.settings)}: {result}")
        self.trials.append({"side": side.name, "settings": side.settings, "result": result})
        return steps

    def seconds(self, side: Side) -> float:
        steps = self.run(side)
        return median([steps]) if steps else float("inf")
