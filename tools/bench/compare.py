"""Times Keel against TRL on SFT and DPO, with the same rows, token ids, precision and cores.

Exits 1 if the losses disagree, or if Keel is not clearly the faster.
"""

import argparse
import importlib.metadata
import math
import os
import platform
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from arguments import positive, setting
from comparison import WARM_UP_STEPS, Comparison, markdown_table
from jobs import GLOBAL_BATCH, JOBS, Job
from runner import Run, Runner

MICRO_BATCHES = (1, 2, 4, 8)
PEER_PACKAGES = ("trl", "transformers", "torch")


def fastest_micro_batch(runner: Runner, job: Job) -> int:
    """Times TRL's first step at growing sizes, until it gets slower."""
    best, best_seconds = MICRO_BATCHES[0], math.inf
    for size in MICRO_BATCHES:
        run = runner.run_trl(job, steps=1, micro_batch=size)
        show_progress(f"{job.name}, TRL at micro-batch {size}", run)
        if run.step_seconds[0] >= best_seconds:
            break
        best, best_seconds = size, run.step_seconds[0]
    return best


def compare(runner: Runner, job: Job, steps: int, rounds: int, micro_batch: int) -> Comparison:
    keel, trl = [], []
    for number in range(1, rounds + 1):
        keel.append(runner.run_keel(job, steps))
        show_progress(f"{job.name}, round {number}, Keel", keel[-1])
        trl.append(runner.run_trl(job, steps, micro_batch))
        show_progress(f"{job.name}, round {number}, TRL", trl[-1])
    return Comparison(job.name, micro_batch, keel, trl)


def show_progress(label: str, run: Run) -> None:
    seconds = ", ".join(f"{each:.2f}" for each in run.step_seconds)
    print(f"{label}: {seconds} s", file=sys.stderr)


def thread_count() -> int:
    return int(os.environ.get("OMP_NUM_THREADS") or len(os.sched_getaffinity(0)))


def processor() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return name[1] if name else platform.machine()


def conditions(runner: Runner, steps: int, rounds: int) -> str:
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in PEER_PACKAGES)
    lines = [
        f"Model: {runner.model}, float32, {GLOBAL_BATCH} examples a step",
        f"Processor: {processor()}; threads: {runner.threads}",
        f"Peer: {versions}",
        f"Median (range) of steps {WARM_UP_STEPS + 1} to {steps}; rounds: {rounds}",
        *(f"Keel option: {override}" for override in runner.keel_overrides),
        *(f"TRL option: {key}={value}" for key, value in runner.trl_options.items()),
    ]
    return "\n".join(lines)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--keel", type=Path, default="build/bin/keel", help="the binary (%(default)s)")
    add("--data", type=Path, default="data/gsm8k", help="the GSM8K folder (%(default)s)")
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a hub id or a folder")
    add("--jobs", nargs="+", choices=JOBS, default=list(JOBS), help="which to run (all)")
    add("--steps", type=positive, default=4, help="steps a run, warm-up included (%(default)s)")
    add("--rounds", type=positive, default=1, help="runs of each side (%(default)s)")
    add("--peer-micro-batch", type=int, choices=MICRO_BATCHES, help="skips the search for TRL's")
    repeated: dict[str, Any] = {"action": "append", "default": [], "metavar": "KEY=VALUE"}
    add("--keel-option", help="an override for `keel train`", **repeated)
    add("--peer-option", type=setting, help="a TRL setting, such as torch_compile=true", **repeated)
    args = parser.parse_args()

    if args.steps <= WARM_UP_STEPS:
        parser.error(f"--steps must be over {WARM_UP_STEPS}, since the warm-up is not timed")
    for name in args.jobs:
        if not (rows := args.data / JOBS[name].file).is_file():
            parser.error(f"{rows} is missing; fetch it with: tools/data/gsm8k.py {args.data}")
    if not shutil.which(args.keel.resolve()):
        parser.error(f"{args.keel} is not a program; build it with: make")
    return args


def main() -> None:
    args = parse_arguments()
    runner = Runner(
        keel=args.keel.resolve(),
        model=str(Path(args.model).resolve()) if Path(args.model).is_dir() else args.model,
        data=args.data.resolve(),
        threads=thread_count(),
        keel_overrides=args.keel_option,
        trl_options=dict(args.peer_option),
    )
    comparisons = []
    for job in (JOBS[name] for name in args.jobs):
        micro_batch = args.peer_micro_batch or fastest_micro_batch(runner, job)
        comparisons.append(compare(runner, job, args.steps, args.rounds, micro_batch))

    table = markdown_table([each.cells() for each in comparisons])
    print(table, conditions(runner, args.steps, args.rounds), sep="\n\n")
    if failures := [failure for each in comparisons for failure in each.failures()]:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
