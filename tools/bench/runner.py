"""Runs a job with Keel or with TRL."""

import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from example import Example
from generation import Generation, measure_generation
from jobs import CLIP_NORM, LEARNING_RATE, LONG_RESPONSE_TOKENS, Job
from process import Run, RunError, measure

TRL_WORKER = Path(__file__).with_name("trl_worker.py")
REWARD = f"{Path(__file__).resolve().with_name('reward.py')}:variety"


@dataclass(frozen=True)
class PeerSettings:
    micro_batch: int = 1
    padding_free: bool = False
    compiled: bool = False

    def __str__(self) -> str:
        padding = "padding-free" if self.padding_free else "padded"
        mode = "torch.compile" if self.compiled else "eager"
        return f"micro-batch {self.micro_batch}, {padding}, {mode}"


@dataclass(frozen=True)
class Runner:
    job: Job
    keel: Path
    model: Path
    data: Path
    threads: int
    trl_options: Mapping[str, object]
    # If given, Keel trains new weights of these sizes, and `model` gives only the tokenizer.
    sizes: Mapping[str, object] | None = None

    def run_keel(self, steps: int, overrides: Sequence[str] = ()) -> Run:
        label = " ".join((f"{self.job.name}, Keel", *overrides))
        with self._keel_command("train", steps) as (command, run_dir):
            return measure(label, [*command, *overrides], self.threads, run_dir, steps)

    def generate_with_keel(self) -> Generation:
        """Samples for every row of the job's file."""
        with self._keel_command("generate", steps=1) as (command, _):
            return measure_generation(f"{self.job.name}, Keel", command, self.threads)

    def run_trl(self, steps: int, settings: PeerSettings) -> Run:
        options = {"torch_compile": settings.compiled}
        if not self.job.sampling:  # TRL's GRPO has no such option.
            options["padding_free"] = settings.padding_free
        with tempfile.TemporaryDirectory() as run_dir:
            command = [
                sys.executable,
                str(TRL_WORKER),
                self.job.name,
                f"--model={self.model}",
                f"--data={self.data}",
                f"--steps={steps}",
                f"--micro-batch={settings.micro_batch}",
                f"--run-dir={run_dir}",
                f"--options={json.dumps({**options, **self.trl_options})}",
            ]
            label = f"{self.job.name}, TRL, {settings}"
            return measure(label, command, self.threads, Path(run_dir), steps)

    def examples(self, steps: int) -> list[Example]:
        """Those of the first steps. This leaves the data in Keel's cache."""
        count = steps * self.job.examples_a_step
        with self._keel_command("inspect", steps) as (command, _), tempfile.TemporaryFile() as rows:
            result = subprocess.run(
                [*command, "--json"], stdout=rows, stderr=subprocess.PIPE, text=True
            )
            if result.returncode != 0:
                raise RunError(result.stderr)
            rows.seek(0)
            examples = [parse_example(line) for line in itertools.islice(rows, count)]
        if len(examples) < count:
            raise RunError(f"{self.job.file} has {len(examples)} rows, fewer than {count}.")
        return examples

    def model_config(self) -> dict[str, Any]:
        return dict(json.loads((self.model / "config.json").read_text()))

    @contextmanager
    def _keel_command(self, verb: str, steps: int) -> Iterator[tuple[list[str], Path]]:
        """Gives the command and its run folder."""
        with tempfile.TemporaryDirectory() as scratch:
            config, run_dir = Path(scratch, "job.toml"), Path(scratch, "run")
            config.write_text(self._keel_config(steps, run_dir), encoding="utf-8")
            yield [str(self.keel), verb, str(config), *self.job.keel_overrides], run_dir

    def _keel_config(self, steps: int, run_dir: Path) -> str:
        job = self.job
        inputs = to_toml(
            run={"dir": str(run_dir), "device": "cpu", "dtype": "float32"},
            model=self.sizes or {"path": str(self.model)},
            data={
                "train": str(self.data / job.file),
                "tokenizer": str(self.model),
                "prompt_key": job.prompt_key,
                **job.response_keys,
                "max_length": 2 * LONG_RESPONSE_TOKENS,
                "shuffle": False,
            },
        )
        if job.sampling:
            inputs += to_toml(data={"as_chat": True}, sample=asdict(job.sampling))
        if not job.keel_loss:
            return inputs
        reward = {"name": "python", "function": REWARD, "python": sys.executable}
        return inputs + to_toml(
            loss=job.keel_loss,
            lora={"rank": job.lora_rank},
            reward=reward if job.sampling else {},
            trainer={"steps": steps, "global_batch": job.examples_a_step},
            optimizer={"lr": LEARNING_RATE, "schedule": "constant", "clip_norm": CLIP_NORM},
            checkpoint={"keep": 0},
        )


def parse_example(line: bytes) -> Example:
    """Reads a line of `keel inspect --json`."""
    sequences = json.loads(line)["sequences"]
    prompt = sequences[0]["scored"].index(1)
    return Example(sequences[0]["ids"][:prompt], [each["ids"][prompt:] for each in sequences])


def to_toml(**tables: Mapping[str, object]) -> str:
    return "".join(
        f"{table}.{key} = {json.dumps(value, ensure_ascii=False)}\n"
        for table, options in tables.items()
        for key, value in options.items()
    )
