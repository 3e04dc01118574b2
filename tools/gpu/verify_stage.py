"""Checks layouts against one rank, and resumed runs against unbroken ones."""

import random
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import compare_stage
from stage import Context, Figures, OutOfTimeError, Step, Task, TaskError, read_steps, write_rows

VOCABULARY = 1001
# Little in it divides evenly among ranks.
MODEL = compare_stage.MODEL | {"name": "llama", "vocab_size": VOCABULARY}
SMALL_MODEL = MODEL | {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2}
# Fast attention runs only in bfloat16, where rounding moves this model's gradients by a few
# hundredths, and a wrong sum by a half or more.
VERIFIED = (
    ("loss.name=cross_entropy", "run.dtype=bfloat16", "--tolerance=0.2"),
    ("loss.name=dpo", "run.dtype=float64"),
    ("loss.name=simpo", "run.dtype=float32"),
    ("loss.name=cross_entropy", "run.dtype=float64"),
)
RESUMED = (("run.dtype=bfloat16",), ("run.dtype=float32", "parallel.dp=2", "parallel.zero=3"))
STEPS_BEFORE_STOP = 3


def write_job(context: Context) -> Path:
    folder, small = context.empty_folder("verify"), context.machine.small
    dice, longest = random.Random(0), 6 if small else 200
    keys = ("prompt_ids", "response_ids", "chosen_ids", "rejected_ids")

    def ids() -> list[int]:
        return dice.choices(range(VOCABULARY), k=dice.randint(1, longest))

    rows = write_rows(folder / "rows.jsonl", ({key: ids() for key in keys} for _ in range(61)))
    return context.write_config(
        folder,
        model=SMALL_MODEL if small else MODEL,
        data={"train": str(rows)},
        trainer={"global_batch": 7, "micro_batch_tokens": 3 * longest},
        optimizer={"lr": 1e-3},
        parallel={"timeout_seconds": 120, "overlap": "on"},
    )


def verify(context: Context, options: tuple[str, ...]) -> Figures:
    context.run([context.keel, "verify", write_job(context), *options, "--no-shrink"])
    gpus = len(context.machine.gpus)
    return {"detail": f"NCCL on up to {gpus} GPUs" if gpus > 1 else "NCCL was not exercised"}


def outcome(run_dir: Path) -> tuple[list[Step], list[bytes]]:
    """The log outside perf/, and the final weights."""
    log = [
        {key: value for key, value in step.items() if not key.startswith("perf/")}
        for step in read_steps(run_dir)
    ]
    weights = [file.read_bytes() for file in sorted(run_dir.glob("model/*.safetensors"))]
    if not weights:
        raise TaskError(f"{run_dir} has no final weights")
    return log, weights


def stop_early(context: Context, command: list[object], run_dir: Path) -> None:
    log = run_dir / "metrics.jsonl"
    with context.started(command) as process:
        while process.poll() is None:
            if log.is_file() and log.read_text().count("\n") >= STEPS_BEFORE_STOP:
                process.terminate()
                break
            if context.seconds_left() <= 0:
                raise OutOfTimeError
            time.sleep(0.005)
        context.wait(process, 240)


def resume(context: Context, overrides: tuple[str, ...]) -> Figures:
    job = write_job(context)
    steps = 60 if context.machine.small else 100
    options = [*overrides, f"trainer.steps={steps}", "checkpoint.every=10", "log.to=[jsonl]"]
    if len(context.machine.gpus) < 2:
        options.append("parallel.backend=gloo")

    def command(name: str) -> list[object]:
        return [context.keel, "train", job, f"run.dir={job.parent / name}", *options]

    def finish(name: str) -> tuple[list[Step], list[bytes]]:
        context.run(command(name))
        return outcome(job.parent / name)

    unbroken, stopped = finish("unbroken"), job.parent / "stopped"
    stop_early(context, command("stopped"), stopped)
    if (stopped / "model").exists() or not any(stopped.glob("checkpoints/*")):
        raise TaskError("The run did not stop at a checkpoint before its end.")
    if finish("stopped") == unbroken:
        return {"detail": "bit for bit"}
    if finish("repeated") != unbroken:
        raise TaskError("Even two unbroken runs differ, so a kernel does not repeat bit for bit.")
    raise TaskError("The resumed run differs from the unbroken one.")


def tasks(context: Context) -> Iterator[Task]:
    for overrides in RESUMED:
        yield Task(
            f"resuming, {' '.join(overrides)}", "verify", partial(resume, context, overrides)
        )
    for options in VERIFIED:
        yield Task(f"layouts, {' '.join(options)}", "verify", partial(verify, context, options))
