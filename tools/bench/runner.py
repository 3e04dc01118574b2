"""Runs one side of the benchmark in a process of its own, and measures it.

Nothing here imports PyTorch, since a child's peak memory starts from its parent's.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jobs import CLIP_NORM, GLOBAL_BATCH, LEARNING_RATE, Job

TRL_WORKER = Path(__file__).with_name("trl_worker.py")


@dataclass(frozen=True)
class Run:
    losses: list[float]
    step_seconds: list[float]
    peak_bytes: int


@dataclass(frozen=True)
class Runner:
    keel: Path
    model: str
    data: Path
    threads: int
    keel_overrides: Sequence[str]
    trl_options: Mapping[str, object]

    def run_keel(self, job: Job, steps: int) -> Run:
        with tempfile.TemporaryDirectory() as scratch:
            config, run_dir = Path(scratch, "job.toml"), Path(scratch, "run")
            config.write_text(self._keel_config(job, steps, run_dir), encoding="utf-8")
            command = [str(self.keel), "train", str(config), *self.keel_overrides]
            return self._measure(command, run_dir, steps)

    def run_trl(self, job: Job, steps: int, micro_batch: int) -> Run:
        with tempfile.TemporaryDirectory() as run_dir:
            command = [
                sys.executable,
                str(TRL_WORKER),
                job.name,
                f"--model={self.model}",
                f"--data={self.data}",
                f"--steps={steps}",
                f"--micro-batch={micro_batch}",
                f"--run-dir={run_dir}",
                f"--options={json.dumps(self.trl_options)}",
            ]
            return self._measure(command, Path(run_dir), steps)

    def _keel_config(self, job: Job, steps: int, run_dir: Path) -> str:
        rows = {"train": str(self.data / job.file), "prompt_key": job.prompt_key}
        return to_toml(
            run={"dir": str(run_dir), "device": "cpu", "dtype": "float32"},
            model={"path": self.model},
            data={**rows, **job.response_keys, "shuffle": False},
            loss=job.keel_loss,
            trainer={"steps": steps, "global_batch": GLOBAL_BATCH},
            optimizer={"lr": LEARNING_RATE, "schedule": "constant", "clip_norm": CLIP_NORM},
            checkpoint={"keep": 0},
        )

    def _measure(self, command: list[str], run_dir: Path, steps: int) -> Run:
        environment = os.environ | {
            "OMP_NUM_THREADS": str(self.threads),
            "MKL_NUM_THREADS": str(self.threads),
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }
        peak_bytes = run_for_peak_bytes(command, environment)
        metrics = run_dir / "metrics.jsonl"
        lines = metrics.read_text().splitlines() if metrics.is_file() else []
        if len(lines) != steps:
            sys.exit(f"{shlex.join(command)} logged {len(lines)} steps, not {steps}.")
        logged = [json.loads(line) for line in lines]
        return Run(
            # JSON has no NaN, so one may arrive as null.
            losses=[float("nan" if step["loss"] is None else step["loss"]) for step in logged],
            step_seconds=[step["perf/step_seconds"] for step in logged],
            peak_bytes=peak_bytes,
        )


def run_for_peak_bytes(command: list[str], environment: Mapping[str, str]) -> int:
    """Runs a command and returns its peak resident memory. Shows its output only if it fails."""
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        assert process.stdout
        output = process.stdout.read().decode(errors="replace")
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{output}\n{shlex.join(command)} failed with status {process.returncode}.")
    return usage.ru_maxrss * 1024


def to_toml(**tables: Mapping[str, object]) -> str:
    return "".join(
        f"{table}.{key} = {json.dumps(value, ensure_ascii=False)}\n"
        for table, options in tables.items()
        for key, value in options.items()
    )
