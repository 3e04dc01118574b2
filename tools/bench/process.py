"""Runs a training command in a process of its own, and measures it.

Nothing that leads here imports PyTorch, since a child's peak memory starts from its parent's.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

POLL_SECONDS = 0.01


class RunError(Exception):
    """A command failed, or did not log its steps."""


@dataclass(frozen=True)
class Run:
    # The metrics of each step.
    logged: list[dict[str, Any]]
    # Keel's settings with their defaults. The peer has none.
    settings: dict[str, Any]
    peak_bytes: int
    # Both are from the launch.
    seconds_to_first_log: float
    seconds_to_exit: float

    def metric(self, key: str) -> list[float]:
        # JSON has no NaN, so one may arrive as null.
        return [float("nan" if step[key] is None else step[key]) for step in self.logged]

    def step_seconds(self) -> list[float]:
        return self.metric("perf/step_seconds")

    def seconds_to_first_step(self) -> float:
        return self.seconds_to_first_log - self.step_seconds()[0]


def environment(threads: int) -> dict[str, str]:
    return os.environ | {
        "OMP_NUM_THREADS": str(threads),
        "MKL_NUM_THREADS": str(threads),
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }


def measure(label: str, command: list[str], threads: int, run_dir: Path, steps: int) -> Run:
    """Shows the command's output only if it fails."""
    metrics, settings = run_dir / "metrics.jsonl", run_dir / "config.toml"
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        began = time.perf_counter()
        with subprocess.Popen(
            command, env=environment(threads), stdout=output, stderr=output
        ) as process:
            wait_for_content(metrics, process.pid)
            first_log = time.perf_counter() - began
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        whole = time.perf_counter() - began
        if process.returncode != 0:
            output.seek(0)
            raise RunError(
                f"{output.read()}\n{shlex.join(command)} failed with status {process.returncode}."
            )
    lines = metrics.read_text().splitlines() if metrics.is_file() else []
    if len(lines) != steps:
        raise RunError(f"{shlex.join(command)} logged {len(lines)} steps, not {steps}.")
    run = Run(
        logged=[json.loads(line) for line in lines],
        settings=tomllib.loads(settings.read_text()) if settings.is_file() else {},
        peak_bytes=usage.ru_maxrss * 1024,
        seconds_to_first_log=first_log,
        seconds_to_exit=whole,
    )
    first_steps = ", ".join(f"{seconds:.2f}" for seconds in run.step_seconds()[:8])
    print(f"{label}: steps of {first_steps} s; {whole:.1f} s in all", file=sys.stderr)
    return run


def wait_for_content(file: Path, pid: int) -> None:
    """Returns early if the process ends, and leaves it to be reaped."""
    while not (file.is_file() and file.stat().st_size):
        if os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            return
        time.sleep(POLL_SECONDS)
