"""Passes a run's metrics to the Weights & Biases client. Keel runs this text with `python -c`.

Standard input is a socket. Each line is a JSON object: first the run, then each logged step.
A line written back is shown to the user, as is the last line printed before a failure.
"""

import sys

# Do not import from the working directory, which may hold a folder named wandb.
if "" in sys.path:
    sys.path.remove("")

import contextlib
import json
import math
import os
import traceback
from pathlib import Path
from typing import Any


def open_run(job: dict[str, Any]) -> Any:  # noqa: ANN401
    """Starts the W&B run. Keel's options override WANDB_* variables, which override defaults."""
    try:
        import wandb
    except ModuleNotFoundError as error:
        sys.exit(f"{error}; install wandb for {sys.executable}, or set log.python")

    run = wandb.init(
        id=job["id"],
        resume=os.environ.get("WANDB_RESUME") or "allow",
        project=job["project"] or os.environ.get("WANDB_PROJECT") or "keel",
        name=job["name"] or os.environ.get("WANDB_NAME") or Path(job["folder"]).resolve().name,
        dir=os.environ.get("WANDB_DIR") or job["folder"],
        config=job["config"],
        allow_val_change=True,
    )
    # The client drops a row whose step goes backwards, as it does after a restart, so Keel's step
    # is logged as a metric instead.
    run.define_metric("step")
    run.define_metric("*", step_metric="step")
    return run


def tell_user(text: str) -> None:
    with contextlib.suppress(OSError):
        os.write(sys.stdin.fileno(), os.fsencode(text) + b"\n")


def relay() -> None:
    job = json.loads(sys.stdin.buffer.readline())
    run = open_run(job)
    if run.settings.mode in ("offline", "dryrun"):
        tell_user(f"offline, in {Path(run.dir).parent}")
    elif run.settings.mode != "disabled":
        tell_user(str(run.url))
    step = job["first_step"] - 1
    # W&B cannot delete the steps logged after the checkpoint, so they are not sent again.
    last_stored = run.summary.get("step", 0) if step > 0 and run.resumed else -1
    stopped_early = False
    for line in sys.stdin.buffer:
        metrics = json.loads(line)
        step = metrics["step"]
        stopped_early = "stopped_early" in metrics
        if step > last_stored:
            run.log({key: math.nan if value is None else value for key, value in metrics.items()})
    run.finish(exit_code=0 if step >= job["steps"] or stopped_early else 1)


def main() -> None:
    try:
        relay()
    except Exception as error:
        traceback.print_exc()
        print(f"{type(error).__name__}:", *str(error).split(), file=sys.stderr, flush=True)
        os._exit(1)  # The client's exit handlers would print more, and can wait for long.


if __name__ == "__main__":
    main()
