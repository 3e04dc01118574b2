"""Checks layouts against one rank, and resumed runs against unbroken ones."""

import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch

from stage import Stage, Step, read_steps, stage_parser, start_stage

# The fast attention kernels want a head_dim such as 64. Little else divides evenly.
MODEL = {
    "vocab_size": 1001,
    "hidden_size": 192,
    "intermediate_size": 328,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 64,
}
SMALL_MODEL = MODEL | {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2}
# Fast attention runs only in bfloat16, where `keel verify` has no bound of its own. Rounding moves
# this model's gradients by a few hundredths, and a wrong sum by a half or more.
VERIFIED = (
    ("loss.name=cross_entropy", "run.dtype=float64"),
    ("loss.name=dpo", "run.dtype=float64"),
    ("loss.name=simpo", "run.dtype=float32"),
    ("loss.name=cross_entropy", "run.dtype=bfloat16", "--tolerance=0.2"),
)
RESUMED = (("run.dtype=bfloat16",), ("run.dtype=float32", "parallel.dp=2", "parallel.zero=3"))
STEPS_BEFORE_STOP = 3


def count_gpus(stage: Stage) -> int:
    return torch.cuda.device_count() if stage.device == "cuda" else 0


def write_job(stage: Stage) -> Path:
    dice, longest = random.Random(0), 6 if stage.small else 200
    keys = ("prompt_ids", "response_ids", "chosen_ids", "rejected_ids")

    def ids() -> list[int]:
        return dice.choices(range(MODEL["vocab_size"]), k=dice.randint(1, longest))

    rows = stage.write_rows("rows.jsonl", ({key: ids() for key in keys} for _ in range(61)))
    return stage.write_config(
        model=SMALL_MODEL if stage.small else MODEL,
        data={"train": str(rows)},
        trainer={"global_batch": 7, "micro_batch_tokens": 3 * longest},
        optimizer={"lr": 1e-3},
        parallel={"timeout_seconds": 120},
    )


def verify(stage: Stage, job: Path, options: tuple[str, ...]) -> str | None:
    """Returns the fault, if there is one."""
    status = subprocess.run(
        [str(stage.keel), "verify", str(job), *options, "--no-shrink"]
    ).returncode
    return f"keel verify ended with status {status}" if status else None


def outcome(run_dir: Path) -> tuple[list[Step], list[bytes]]:
    """The log outside perf/, and the final weights."""
    log = [
        {key: value for key, value in step.items() if not key.startswith("perf/")}
        for step in read_steps(run_dir)
    ]
    weights = [file.read_bytes() for file in sorted(run_dir.glob("model/*.safetensors"))]
    assert weights
    return log, weights


def stop_early(command: list[str], run_dir: Path) -> None:
    log = run_dir / "metrics.jsonl"
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            if log.is_file() and log.read_text().count("\n") >= STEPS_BEFORE_STOP:
                process.terminate()
                break
            time.sleep(0.005)


def resume(stage: Stage, job: Path, overrides: tuple[str, ...]) -> str | None:
    """Returns the fault, if there is one."""
    folder = stage.folder / ",".join(overrides)
    steps = 20 if stage.small else 100
    options = [*overrides, f"trainer.steps={steps}", "checkpoint.every=10", "log.to=[jsonl]"]
    if count_gpus(stage) < 2:
        options.append("parallel.backend=gloo")

    def command(name: str) -> list[str]:
        return [str(stage.keel), "train", str(job), f"run.dir={folder / name}", *options]

    def finish(name: str) -> tuple[list[Step], list[bytes]]:
        subprocess.run(command(name), check=True, stdout=subprocess.DEVNULL)
        return outcome(folder / name)

    try:
        unbroken, stopped = finish("unbroken"), folder / "stopped"
        stop_early(command("stopped"), stopped)
        if (stopped / "model").exists() or not any(stopped.glob("checkpoints/*")):
            return "the run did not stop at a checkpoint before its end"
        if finish("stopped") == unbroken:
            return None
        if finish("repeated") != unbroken:
            return "even two unbroken runs differ, so some kernel does not repeat bit for bit"
        return "the resumed run differs from the unbroken one"
    except subprocess.CalledProcessError as error:
        return f"keel train ended with status {error.returncode}"


def checks(stage: Stage) -> Iterator[tuple[str, Callable[[], str | None]]]:
    job = write_job(stage)
    for options in VERIFIED:
        yield f"Layouts with {' '.join(options)}", partial(verify, stage, job, options)
    for overrides in RESUMED:
        yield f"Resuming with {' '.join(overrides)}", partial(resume, stage, job, overrides)


def main() -> None:
    stage = start_stage("verify", stage_parser(__doc__).parse_args())
    gpus = count_gpus(stage)
    verdicts: dict[str, str] = {}
    for name, check in checks(stage):
        print(f"\n== {name}")
        fault = check()
        verdicts[name] = f"FAILED: {fault}" if fault else "passed"
        stage.write_report({"gpus": gpus, "nccl_between_gpus": gpus > 1, "checks": verdicts})

    print("", *(f"{name}: {verdict}" for name, verdict in verdicts.items()), sep="\n")
    if gpus > 1:
        print(f"GPUs: {gpus}. Layouts of up to {gpus} ranks used NCCL, and larger ones Gloo.")
    else:
        print(f"GPUs: {gpus}. Ranks talked through Gloo, so NCCL was NOT exercised between GPUs.")
    sys.exit(any(verdict != "passed" for verdict in verdicts.values()))


if __name__ == "__main__":
    main()
