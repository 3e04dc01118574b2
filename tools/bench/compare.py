"""Measures Keel against its peers, the peak matmul rate, and itself on more ranks and more work.

Prints a table as each job ends. Exits 1 if a run fails, losses disagree or a goal is missed.
"""

import argparse
import importlib.metadata
import os
import platform
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from huggingface_hub import snapshot_download

from comparison import Figure, markdown_table
from exact import exact
from experts import expert_scaling, experts
from generate import generate
from growth import growth
from jobs import JOBS, Job
from long_dpo import long_dpo
from online import ONLINE_STEPS, online
from options import parse_arguments, peer_choices
from process import RunError
from runner import Runner
from scaling import scaling
from speed import speed
from start import start
from window import window

PEER_PACKAGES = ("trl", "peft", "transformers", "torch")


def measure(runner: Runner, args: argparse.Namespace) -> tuple[str, Iterator[Figure]]:
    """The job's conditions, and its figures, which are measured as they are read."""
    rounds, choices = args.rounds, peer_choices(args)
    match runner.job.name:
        case "growth":
            return "A tiny model with new weights, on random ids", growth(runner, rounds)
        case "start":
            return "The first log's time, less that of its step of one row", start(runner, rounds)
        case "scaling":
            steps = args.scaling_steps
            what = f"Two ranks of one thread against one. {timing(runner.job, steps)}"
            return what, scaling(runner, steps, rounds, args.layouts)
        case "long_dpo":
            steps = args.long_steps
            return timing(runner.job, steps), long_dpo(runner, steps, rounds, choices)
        case "experts" | "balanced":
            what = f"A random mixture of 32 experts, top 4. {timing(runner.job, args.steps)}"
            return what, experts(runner, args.steps, rounds, choices)
        case "expert_scaling":
            steps = args.scaling_steps
            what = f"That mixture on two ranks of one thread. {timing(runner.job, steps)}"
            return what, expert_scaling(runner, steps, rounds)
        case "window":
            what = f"Rows of 4,096 random ids. {timing(runner.job, args.steps)}"
            return what, window(runner, args.steps, rounds)
        case "exact_sft" | "exact_dpo":
            return timing(runner.job, args.steps), exact(runner, args.steps, rounds)
        case "generate":
            what = f"{sampled(runner.job)}. Prefill is timed, and loading is not"
            return what, generate(runner, rounds)
        case "online":
            what = f"{sampled(runner.job)}. Steps timed, as one: {ONLINE_STEPS}, with no warm-up"
            return what, online(runner, rounds, args.peer_micro_batch)
        case _:
            return timing(runner.job, args.steps), speed(runner, args.steps, rounds, choices)


def timing(job: Job, steps: int) -> str:
    timed = {1: "one, with no warm-up", 2: "the second"}.get(steps, f"2 to {steps}")
    return f"Examples a step: {job.examples_a_step}. Steps timed: {timed}"


def sampled(job: Job) -> str:
    assert job.sampling
    each = f"{job.sampling.responses} responses of up to {job.sampling.max_tokens} tokens"
    return f"{job.examples_a_step} prompts at a time, each with {each}"


def report(runner: Runner, args: argparse.Namespace) -> list[str]:
    """Prints a job's table, and returns what it missed. A failed run ends only its own job."""
    job = runner.job
    what, measured = measure(runner, args)
    figures: list[Figure] = []
    try:
        figures.extend(measured)
    except RunError as error:
        print(error, file=sys.stderr)
        figures.append(Figure("Runs", "one failed", "none fails", met=False))
    overrides = " ".join(job.keel_overrides) or "none"
    table = markdown_table([figure.cells() for figure in figures])
    print(f"## {job.name}\n\n{what}. Keel's overrides: {overrides}.\n\n{table}\n", flush=True)
    return [
        f"{job.name}: {each.measure}: {each.value}; the goal is {each.goal}."
        for each in figures
        if not each.met
    ]


def chosen_job(name: str, args: argparse.Namespace) -> Job:
    job = JOBS[name]
    added = [override for scope, override in args.keel_option if scope in ("", name)]
    last_of_key = {each.partition("=")[0]: each for each in (*job.keel_overrides, *added)}
    return replace(job, keel_overrides=tuple(last_of_key.values()))


def model_folder(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model).resolve()
    return Path(snapshot_download(model, allow_patterns=["*.json", "*.safetensors"]))


def thread_count() -> int:
    return int(os.environ.get("OMP_NUM_THREADS") or len(os.sched_getaffinity(0)))


def processor() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return name[1] if name else platform.machine()


def conditions(args: argparse.Namespace) -> Iterator[str]:
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in PEER_PACKAGES)
    yield f"Model: {args.model}, float32"
    yield f"Processor: {processor()}; threads: {thread_count()}"
    yield f"Peer: {versions}"
    yield from (f"TRL option: {key}={value}" for key, value in args.peer_option)
    if args.peer_micro_batch:
        yield "TRL's micro-batch size is given, not searched for"
    yield f"Figures are the median (range) of the timed steps; rounds: {args.rounds}"
    yield "The peak rate is that of the fastest single matmul before or after each run of Keel"


def main() -> None:
    args = parse_arguments(__doc__)
    model = model_folder(args.model)
    print("".join(f"- {line}\n" for line in conditions(args)), flush=True)
    missed = []
    for name in args.jobs:
        runner = Runner(
            job=chosen_job(name, args),
            keel=args.keel.resolve(),
            model=model,
            data=args.data.resolve(),
            threads=thread_count(),
            trl_options=dict(args.peer_option),
        )
        missed += report(runner, args)
    if missed:
        sys.exit("\n".join(missed))


if __name__ == "__main__":
    main()
