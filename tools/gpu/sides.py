"""Runs either side of the benchmark, with one choice of its settings, in a process of its own."""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from jobs import CLIP_NORM, LEARNING_RATE
from stage import Context, Step, TaskError, kill_group, read_steps
from workload import SMALL, Workload

HERE = Path(__file__).parent


class Sides:
    def __init__(self, context: Context) -> None:
        self.work = SMALL if context.machine.small else Workload()
        self._context = context
        self._folder = context.work / "bench"
        self.run_dir = self._folder / "run"  # Of the latest run.
        self._writer: subprocess.Popen[bytes] | None = None
        self._warm_up: subprocess.Popen[bytes] | None = None
        self._wants_warm_up = False
        self._lock = threading.Lock()
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(context.work / "inductor")

    def prepare_in_background(self, peer_settings: Sequence[str] | None = None) -> None:
        """Writes the model and the rows. With `peer_settings`, it then runs one step of the peer,
        which fills torch.compile's cache while the GPU would be idle anyway."""
        self._context.empty_folder("bench")
        sizes = ["--small"] if self._context.machine.small else []
        writer = self._start([sys.executable, HERE / "workload.py", self._folder, *sizes])
        self._writer = writer
        if peer_settings is None:
            return
        self._wants_warm_up = True

        def warm_up() -> None:
            writer.wait()
            with self._lock:
                if self._wants_warm_up:
                    command = self._peer_command(self._folder / "warm_up", steps=1)
                    self._warm_up = self._start([*command, *peer_settings])

        threading.Thread(target=warm_up, daemon=True).start()

    def stop_warm_up(self) -> None:
        with self._lock:
            self._wants_warm_up = False
            if self._warm_up:
                kill_group(self._warm_up)
                self._warm_up = None

    def stop_background(self) -> None:
        self.stop_warm_up()
        if self._writer and self._writer.poll() is None:
            kill_group(self._writer)

    def run_keel(self, settings: Sequence[str]) -> list[Step]:
        self._get_ready()
        rows, length = self._folder / "rows.jsonl", self.work.row_tokens + 1
        job = self._context.write_config(
            self._folder,
            model={"path": str(self._folder / "model")},
            data={"train": str(rows), "shuffle": False, "max_length": length},
            loss={"report_accuracy": False},  # The peer computes none.
            trainer={"steps": self.work.steps, "global_batch": self.work.global_batch},
            optimizer={"lr": LEARNING_RATE, "clip_norm": CLIP_NORM},
            checkpoint={"keep": 0},
        )
        command = [self._context.keel, "train", job, f"run.dir={self.run_dir}"]
        self._context.run([*command, "run.dtype=bfloat16", *settings])
        return read_steps(self.run_dir)

    def run_peer(self, settings: Sequence[str]) -> list[Step]:
        self._get_ready()
        self._context.run([*self._peer_command(self.run_dir, self.work.steps), *settings], 400)
        return read_steps(self.run_dir)

    def _start(self, command: Sequence[object]) -> subprocess.Popen[bytes]:
        with (self._folder / "background.txt").open("a") as log:
            words = [str(word) for word in command]
            return subprocess.Popen(words, stdout=log, stderr=log, process_group=0)

    def _get_ready(self) -> None:
        """Nothing else may run while a side is timed."""
        self.stop_warm_up()
        if self._writer is None:
            self.prepare_in_background()
        assert self._writer is not None
        if self._context.wait(self._writer) != 0:
            log = (self._folder / "background.txt").read_text(errors="replace")
            raise TaskError(f"The benchmark's model could not be written:\n{log[-1500:]}")
        shutil.rmtree(self.run_dir, ignore_errors=True)

    def _peer_command(self, run_dir: Path, steps: int) -> list[object]:
        return [
            sys.executable,
            HERE / "peer_worker.py",
            f"--model={self._folder / 'model'}",
            f"--rows={self._folder / 'rows.jsonl'}",
            f"--run-dir={run_dir}",
            f"--device={self._context.machine.device}",
            f"--steps={steps}",
            f"--global-batch={self.work.global_batch}",
        ]
