"""Runs SFT and DPO of a real model on GSM8K, in bfloat16 and at the device's default sizes."""

import math
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from stage import Context, Figures, Task, TaskError, read_steps


def train(context: Context, model: Path, loss: str, rate: float, data: dict[str, str]) -> Figures:
    folder = context.empty_folder("recipes")
    batch, count = (8, 4) if context.machine.small else (64, 12)
    job = context.write_config(
        folder,
        model={"path": str(model.resolve())},
        data=data,
        loss={"name": loss},
        trainer={"steps": count, "global_batch": batch},
        optimizer={"lr": rate},
        checkpoint={"keep": 0},
    )
    context.run([context.keel, "train", job, f"run.dir={folder / 'run'}", "run.dtype=bfloat16"])
    steps = read_steps(folder / "run")
    losses = [step["loss"] for step in steps]
    speed = statistics.median(step["perf/tokens_per_second"] for step in steps[1:])
    found = {
        "losses": losses,
        "tokens_per_second": speed,
        "detail": f"loss {losses[0]:.4f} to {losses[-1]:.4f}, {speed:,.0f} tokens/s",
    }
    if loss == "dpo" and not math.isclose(losses[0], math.log(2), abs_tol=1e-6):
        raise TaskError(
            "The model starts as its reference, so the loss must start at log 2.", found
        )
    if loss != "dpo" and not losses[-1] < losses[0]:
        raise TaskError("The loss did not fall.", found)
    return found


def tasks(context: Context, model: Path, gsm8k: Path) -> Iterator[Task]:
    """The learning rates are those of the recipes in configs/."""
    solutions, pairs = (str(gsm8k.resolve() / name) for name in ("train.jsonl", "pairs.jsonl"))
    keys = {"prompt_key": "question", "response_key": "answer"}
    run = partial(train, context, model)
    yield Task(
        "SFT on GSM8K", "recipes", partial(run, "cross_entropy", 1e-4, {"train": solutions, **keys})
    )
    yield Task("DPO on GSM8K", "recipes", partial(run, "dpo", 1e-5, {"train": pairs}))
