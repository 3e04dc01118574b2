"""The command line of compare.py."""

import argparse
import shutil
from pathlib import Path
from typing import Any

from arguments import positive, setting
from jobs import GROWTH, JOBS, LONG_DPO, WINDOW
from peer import MICRO_BATCHES, Choices
from scaling import LAYOUTS

SWITCH = {"no": (False,), "yes": (True,), "try": (False, True)}


def job_override(text: str) -> tuple[str, str]:
    """[JOB:]KEY=VALUE, as the job, if any, and the override."""
    job, colon, _ = setting(text)[0].rpartition(":")
    if colon and job not in JOBS:
        raise argparse.ArgumentTypeError(f"{job} is not a job")
    return job, text.removeprefix(job + colon)


def parse_arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--keel", type=Path, default="build/bin/keel", help="the binary (%(default)s)")
    add("--data", type=Path, default="data/gsm8k", help="the GSM8K folder (%(default)s)")
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a hub id or a folder")
    add("--jobs", nargs="+", choices=JOBS, default=list(JOBS), help="which to run (all)")
    add("--layouts", nargs="+", choices=LAYOUTS, default=list(LAYOUTS), help="for scaling (all)")
    add("--rounds", type=positive, default=2, help="runs of each side (%(default)s)")
    add("--steps", type=positive, default=4, help="steps a run, warm-up included (%(default)s)")
    add("--long-steps", type=positive, default=3, help="the same for long_dpo (%(default)s)")
    add("--scaling-steps", type=positive, default=2, help="for scaling; 1 has no warm-up (2)")
    add("--peer-micro-batch", type=int, choices=MICRO_BATCHES, help="skips the search for TRL's")
    for name in ("--peer-padding-free", "--peer-compile"):
        add(name, choices=SWITCH, help="by default try, or no with --peer-micro-batch")
    repeated: dict[str, Any] = {"action": "append", "default": [], "metavar": "KEY=VALUE"}
    add("--keel-option", type=job_override, help="for Keel; JOB:KEY=VALUE for one job", **repeated)
    add("--peer-option", type=setting, help="a TRL setting, such as optim=adamw_torch", **repeated)
    args = parser.parse_args()

    if min(args.steps, args.long_steps) < 2:
        parser.error("--steps and --long-steps must be over 1, since the warm-up is not timed")
    for name in set(args.jobs) - {LONG_DPO.name, GROWTH.name, WINDOW.name}:
        if not (rows := args.data / JOBS[name].file).is_file():
            parser.error(f"{rows} is missing; fetch it with: tools/data/gsm8k.py {args.data}")
    if not shutil.which(args.keel.resolve()):
        parser.error(f"{args.keel} is not a program; build it with: make")
    return args


def peer_choices(args: argparse.Namespace) -> Choices:
    default = "no" if args.peer_micro_batch else "try"
    return Choices(
        micro_batches=(args.peer_micro_batch,) if args.peer_micro_batch else MICRO_BATCHES,
        padding_free=SWITCH[args.peer_padding_free or default],
        compiled=SWITCH[args.peer_compile or default],
    )
