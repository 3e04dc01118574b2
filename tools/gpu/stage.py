"""What the stages share: tasks, and commands that run within the budget."""

import contextlib
import json
import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from machine import Machine
from runner import to_toml

# A line of metrics.jsonl.
Step = dict[str, float]
# What a task found, as it goes into results.json.
Figures = dict[str, Any]

# Keel starts a line so when it names its kernels, or one that it does not use.
KERNEL_LINE = re.compile(r"^(?:kernels|fallback|warning) +.*", re.MULTILINE)
COMPILER_ERROR = re.compile(r"^.*: (?:fatal )?error: .*", re.MULTILINE)


class TaskError(Exception):
    def __init__(self, fault: str, figures: Figures | None = None) -> None:
        super().__init__(fault)
        self.figures = figures or {}


class OutOfTimeError(Exception):
    pass


@dataclass(frozen=True)
class Task:
    name: str
    stage: str
    run: Callable[[], Figures]
    # Otherwise its result still holds after a change to Keel.
    runs_keel: bool = True


@dataclass(frozen=True)
class Context:
    keel: Path
    machine: Machine
    work: Path
    results: Path
    deadline: float
    # Those of the current task.
    kernel_lines: list[str] = field(default_factory=list)

    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def empty_folder(self, name: str) -> Path:
        folder = self.work / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        return folder

    def write_config(self, folder: Path, **tables: Mapping[str, object]) -> Path:
        run = {"device": self.machine.device, "cache_dir": str(self.work / "cache")}
        path = folder / "job.toml"
        path.write_text(to_toml(run=run, **tables), encoding="utf-8")
        return path

    @contextlib.contextmanager
    def started(self, command: Sequence[object]) -> Iterator[subprocess.Popen[bytes]]:
        """Its output goes straight to log.txt. It ends, with its children, when the block does."""
        words = [str(word) for word in command]
        with (self.results / "log.txt").open("a") as log:
            print(f"\n$ {shlex.join(words)}", file=log, flush=True)
            process = subprocess.Popen(words, stdout=log, stderr=log, process_group=0)
        try:
            yield process
        finally:
            kill_group(process)

    def wait(self, process: subprocess.Popen[bytes], limit: float = math.inf) -> int:
        """Returns the exit status. Passing `limit` is a failure, and passing the budget is not."""
        seconds = min(limit, self.seconds_left())
        try:
            return process.wait(None if math.isinf(seconds) else max(seconds, 0))
        except subprocess.TimeoutExpired:
            if seconds < limit:
                raise OutOfTimeError from None
            raise TaskError(f"it was stopped after {limit:.0f} s") from None

    def run(self, command: Sequence[object], limit: float = 240, check: bool = True) -> str:
        """Returns what the command printed. `limit` keeps a hang from taking the whole budget."""
        log = self.results / "log.txt"
        earlier = log.stat().st_size if log.exists() else 0
        with self.started(command) as process:
            status = self.wait(process, math.inf if self.machine.device == "cpu" else limit)
        output = log.read_bytes()[earlier:].decode(errors="replace")
        for line in KERNEL_LINE.findall(output):
            if line not in self.kernel_lines:
                self.kernel_lines.append(line)
        if check and status != 0:
            # In a parallel build, the first error may be far from the end.
            errors = "".join(f"{line[:300]}\n" for line in COMPILER_ERROR.findall(output)[:5])
            raise TaskError(f"exit status {status}:\n{errors}{output.strip()[-1500:]}")
        return output


def kill_group(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def write_rows(path: Path, rows: Iterable[Mapping[str, list[int]]]) -> Path:
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def read_steps(run_dir: Path) -> list[Step]:
    """JSON has no NaN, so one is logged as null."""
    lines = (run_dir / "metrics.jsonl").read_text().splitlines()
    return [
        {key: math.nan if value is None else value for key, value in json.loads(line).items()}
        for line in lines
    ]
