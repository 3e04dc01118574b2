"""Compares the device, on its fast kernels, with the CPU in float64 on the plain ones."""

import functools
import random
import re
from collections.abc import Iterator
from pathlib import Path

from stage import Context, Figures, Task, TaskError, write_rows

# Qwen2 has biases. The fast attention kernels want a head_dim such as 64.
MODEL = {
    "name": "qwen2",
    "vocab_size": 1000,
    "hidden_size": 192,
    "intermediate_size": 328,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 64,
}
SMALL_MODEL = MODEL | {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 1}
# Relative, for the loss and for the worst parameter's gradient. docs/gpu_check.md has what
# rounding alone gives. A wrong sum moves a gradient by a half or more.
TOLERANCES = {"bfloat16": (5e-3, 5e-2), "float32": (1e-5, 1e-4)}
# On a CPU, these run the code of the CUDA kernels.
LOOPED_KINDS = ("rms_norm", "rotary", "softmax", "swiglu")
ROW_OF_TABLE = re.compile(r"(\S+) +(\S+) +\S+ +(\S+) +\S+ +(?:same|DIFFERS)$", re.MULTILINE)


def doctor(context: Context) -> Figures:
    output = context.run([context.keel, "doctor"], check=False)
    if "Every check passed" not in output:
        failures = [line for line in output.splitlines() if "FAILED" in line]
        raise TaskError("\n".join(failures) or output.strip()[-1500:])
    return {}


def write_job(context: Context, folder: Path) -> Path:
    """Many short rows and a long one, which gets its own call in attention's backward pass."""
    dice, small = random.Random(0), context.machine.small
    count, longest = (6, 30) if small else (40, 1200)

    def ids(length: int = 0) -> list[int]:
        return dice.choices(range(1000), k=length or dice.randint(1, longest // 20 + 5))

    rows = [
        {"prompt_ids": ids(), "chosen_ids": ids(), "rejected_ids": ids()} for _ in range(2 * count)
    ]
    rows[count // 2]["rejected_ids"] = ids(longest)
    rows = [row | {"response_ids": row["rejected_ids"]} for row in rows]
    return context.write_config(
        folder,
        model=SMALL_MODEL if small else MODEL,
        data={"train": str(write_rows(folder / "rows.jsonl", rows)), "shuffle": False},
        trainer={"global_batch": count},
        optimizer={"lr": 1e-4},
    )


def compare(context: Context, loss: str, dtype: str) -> Figures:
    folder = context.empty_folder("compare")
    job, device = write_job(context, folder), context.machine.device
    listed = context.run([context.keel, "list", "config", "run.kernels"])
    kinds = re.findall(r"^run\.kernels\.(\w+)", listed, re.MULTILINE)
    on_cpu = [f"loss.name={loss}", "run.device=cpu", "trainer.steps=2"]
    if loss == "dpo":  # Against the model itself, the first loss would be log 2 on any kernel.
        other = [f"run.dir={folder / 'other'}", "run.seed=1", "run.device=cpu", "trainer.steps=1"]
        context.run([context.keel, "train", job, *other])
        on_cpu.append(f"reference.path={folder / 'other'}")
    on_cpu += [f"run.kernels.{kind}=plain" for kind in kinds]
    on_device = [f"run.device={device}", f"run.dtype={dtype}"] + [
        f"run.kernels.{kind}={'looped' if device == 'cpu' and kind in LOOPED_KINDS else 'auto'}"
        for kind in kinds
    ]

    # The columns are judged here: in bfloat16 a metric such as the accuracy may rightly flip.
    loss_limit, gradient_limit = TOLERANCES[dtype]
    options = ["--no-shrink", f"--tolerance={gradient_limit}", "--layout", ",".join(on_device)]
    output = context.run([context.keel, "verify", job, *on_cpu, *options], check=False)
    context.kernel_lines[:] = [each for each in context.kernel_lines if not is_all_plain(each)]
    if not (row := ROW_OF_TABLE.search(output)):
        raise TaskError(output.strip()[-1500:])
    loss_gap, gradient_gap = float(row[2]), float(row[3])
    found = {
        "loss": loss_gap,
        "gradients": gradient_gap,
        "detail": f"loss off by {loss_gap:.1e}, worst gradient by {gradient_gap:.1e}",
    }
    if not (loss_gap <= loss_limit and gradient_gap <= gradient_limit):
        limits = f"The limits are {loss_limit} and {gradient_limit}."
        raise TaskError(f"{limits} {output.strip().splitlines()[-1]}", found)
    if any(line.startswith("warning") for line in context.kernel_lines):
        raise TaskError("The numbers agree, but a fast kernel was not used.", found)
    return found


def is_all_plain(line: str) -> bool:
    """Whether it is the CPU side's list of kernels."""
    return line.startswith("kernels") and line.count("=") == line.count("=plain")


def tasks(context: Context) -> Iterator[Task]:
    for dtype in TOLERANCES:
        for title, loss in (("SFT", "cross_entropy"), ("DPO", "dpo")):
            run = functools.partial(compare, context, loss, dtype)
            yield Task(f"{title} in {dtype} against the CPU", "compare", run)
