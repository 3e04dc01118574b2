"""The commands train, eval, generate and verify, as functions.

A config is the path of a TOML file, or a dict with the same tables. `overrides` changes it, by
nested or dotted keys. A relative path in a dict is relative to the working directory.
"""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from keel._config import Config, JobConfig, Overrides, as_arguments, flattened
from keel._loss import DEFINED
from keel._process import run
from keel._shipping import write_plugin

Metrics = dict[str, float]


def train(config: Config, overrides: Overrides | None = None) -> list[Metrics]:
    """Trains or resumes, and returns the metrics of each logged step of the whole run.

    An interrupt finishes the step and saves a checkpoint, from which the same call resumes.
    """
    with _job(config, overrides) as job:
        run("keel", ["train", *job.arguments()], captures=False)
        log = job.run_folder() / "metrics.jsonl"
    # There is no such file if log.to leaves out the logger jsonl.
    return _parsed(log.read_text(encoding="utf-8")) if log.exists() else []


def evaluate(config: Config, overrides: Overrides | None = None) -> Metrics:
    """Evaluates the config's model, or a run folder or a checkpoint that stands for the config."""
    return _lines_of("eval", config, overrides, [])[-1]


def generate(
    config: Config,
    overrides: Overrides | None = None,
    *,
    prompt: str | None = None,
    split: Literal["train", "eval"] = "train",
) -> list[dict[str, Any]]:
    """Samples responses to `prompt`, or else to the data's prompts. Returns a row for each."""
    # An option's value may be empty or start with a dash, so it is an argument of its own.
    options = ["--split", split] if prompt is None else ["--prompt", prompt]
    return _lines_of("generate", config, overrides, options)


def verify(
    config: Config,
    overrides: Overrides | None = None,
    *,
    layouts: Sequence[str] = (),
    tolerance: float | None = None,
    shrink: bool | None = None,
) -> list[dict[str, Any]]:
    """Returns each layout's largest differences from one rank. Too large a one raises RunError."""
    options = ["--json"]
    options += [f"--layout={each}" for each in ([layouts] if isinstance(layouts, str) else layouts)]
    if tolerance is not None:
        options.append(f"--tolerance={tolerance}")
    if shrink is not None:
        options.append("--shrink" if shrink else "--no-shrink")
    return _lines_of("verify", config, overrides, options)


def check_loss(
    name: str, overrides: Overrides | None = None, *, plugin: str | os.PathLike[str] | None = None
) -> None:
    """Checks a loss as Keel's own are checked: by finite differences, and on many layouts.

    The loss is built in, is defined in this process, or comes from the file `plugin`.
    """
    if plugin is None and name in DEFINED:
        plugin = write_plugin(DEFINED[name])
    changes = as_arguments(dict(flattened(overrides or {})))
    run("keel._check_loss", [name, os.fspath(plugin or ""), *changes], captures=False)


@contextmanager
def _job(config: Config, overrides: Overrides | None) -> Iterator[JobConfig]:
    with tempfile.TemporaryDirectory() as scratch:
        yield JobConfig.of(config, overrides, Path(scratch))


def _lines_of(
    command: str, config: Config, overrides: Overrides | None, options: list[str]
) -> list[dict[str, Any]]:
    with _job(config, overrides) as job:
        return _parsed(run("keel", [command, *job.arguments(), *options], captures=True))


def _parsed(lines: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in lines.split("\n") if line]
