"""Builds, checks and times Keel on a machine that has only a PyTorch wheel, nvcc, g++, CMake and
the archive from `make bundle`. It needs no network. The benchmark also needs transformers.

The most important tasks come first, and each result is written as soon as it is known.

stages (all of them by default):
  quick     all stages, with --budget 540 and --continue
  build     builds Keel against the wheel and the bundle
  doctor    compares each fast kernel with its reference, and checks the collectives
  compare   compares the loss and every gradient of SFT and DPO with the CPU's
  bench     times Keel against transformers, at Qwen2.5-0.5B's shape
  profile   lists the operators that take a step's time
  recipes   runs SFT and DPO on GSM8K, if --model and --gsm8k are given
  verify    compares layouts with one rank, and resumed runs with unbroken ones

`build` reads JOBS, CMAKE_ARGS and TORCH_CUDA_ARCH_LIST, which is by default this machine's GPUs.
The exit status is 1 if a task failed. Running out of time is no failure.
"""

import argparse
import math
import signal
import sys
import time
import traceback
from pathlib import Path

import build_stage
import compare_stage
import profile_stage
import recipes_stage
import verify_stage
from bench_stage import Bench
from journal import FAILED, OUT_OF_TIME, PASSED, Journal
from machine import ROOT, describe_machine, digest_of_keel
from stage import Context, OutOfTimeError, Task, TaskError
from summary import summary

STAGES = ("build", "doctor", "compare", "bench", "profile", "recipes", "verify")
QUICK_SECONDS = 540


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="run.sh", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("stages", nargs="*", metavar="STAGE")
    add("--budget", type=float, metavar="SECONDS", help="stops after this time")
    add(
        "--continue",
        dest="continues",
        action="store_true",
        help="skips the tasks that an earlier call finished with the same code and kind of machine",
    )
    add("--earlier", type=Path, metavar="FILE", help="the results.json of an earlier call")
    add("--results", type=Path, default=ROOT / "runs/gpu", help="for the reports (runs/gpu)")
    add("--work", type=Path, default=ROOT / "build/gpu", help="for the build and data (build/gpu)")
    add("--python", help="the Python that has PyTorch (python3)")
    add("--keel", type=Path, help="a Keel to use in place of the one that `build` makes")
    add("--model", type=Path, help="a folder with SmolLM2-135M-Instruct, for `recipes`")
    add("--gsm8k", type=Path, help="the folder that tools/data/gsm8k.py wrote, for `recipes`")
    add("--device", choices=("cuda", "cpu"), default="cuda")
    add("--small", action="store_true", help="tiny sizes, to try this script on a CPU")
    add("--no-compile", action="store_true", help="does not time the peer under torch.compile")
    args = parser.parse_intermixed_args()

    for stage in args.stages:
        if stage not in ("quick", *STAGES):
            parser.error(f"{stage} is not a stage; there are quick, {', '.join(STAGES)}")
    if args.budget is not None and not args.budget > 0:
        parser.error("--budget must be above 0")
    if (args.model is None) != (args.gsm8k is None):
        parser.error("--model and --gsm8k go together")
    if args.stages == ["recipes"] and args.model is None:
        parser.error("the stage recipes needs --model and --gsm8k")
    for path in (args.earlier, args.keel, args.model, args.gsm8k):
        if path is not None and not path.exists():
            parser.error(f"{path} does not exist")
    if "quick" in args.stages:
        args.continues, args.budget = True, args.budget or QUICK_SECONDS
    if "quick" in args.stages or not args.stages:
        args.stages = [stage for stage in STAGES if stage != "build" or args.keel is None]
    return args


def all_tasks(context: Context, bench: Bench, args: argparse.Namespace) -> list[Task]:
    """In the order of their importance, and without the build."""
    return [
        Task("doctor", "doctor", lambda: compare_stage.doctor(context)),
        *compare_stage.tasks(context),
        bench.task_for_defaults(),
        Task("profile", "profile", lambda: profile_stage.profile(context, bench.sides)),
        bench.task_for_peer(),
        *(recipes_stage.tasks(context, args.model, args.gsm8k) if args.model else ()),
        *bench.tasks_for_keel_settings(),
        *verify_stage.tasks(context),
        *bench.tasks_for_peer_settings(),
        bench.task_for_goals(),
    ]


def run_task(task: Task, context: Context, journal: Journal) -> str:
    """Returns its status."""
    print(f"{task.name}: ", end="")
    start = time.monotonic()
    context.kernel_lines.clear()
    try:
        found = {"status": PASSED, **task.run()}
    except TaskError as error:
        found = {"status": FAILED, "fault": str(error), **error.figures}
    except OutOfTimeError:
        found = {"status": OUT_OF_TIME}
    except Exception:  # A fault in one task must not cost the time of the others.
        found = {"status": FAILED, "fault": traceback.format_exc()}
    seconds = round(time.monotonic() - start, 1)
    journal.record(task, found | {"seconds": seconds, "kernels": list(context.kernel_lines)})
    print(f"{found['status']} after {seconds} s")
    return str(found["status"])


def main() -> None:
    start = time.monotonic()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Terminated."))  # So that children end too.
    args = parse_arguments()
    for folder in (args.results, args.work):
        folder.mkdir(parents=True, exist_ok=True)
    machine = describe_machine(args.device, args.small)
    if args.device == "cuda" and not machine.gpus and args.stages != ["build"]:
        print(
            "PyTorch sees no GPU. To try the script here, add: --device cpu --small",
            file=sys.stderr,
        )
        sys.exit(2)
    context = Context(
        keel=(args.keel or args.work / "keel/bin/keel").resolve(),
        machine=machine,
        work=args.work.resolve(),
        results=args.results.resolve(),
        deadline=start + (args.budget or math.inf),
    )
    journal = Journal(context, digest_of_keel(args.keel), args.earlier)
    bench = Bench(context, journal, compiles=not args.no_compile)
    tasks = [task for task in all_tasks(context, bench, args) if task.stage in args.stages]
    waiting = [task for task in tasks if not (args.continues and journal.is_finished(task))]

    def write_summary() -> str:
        text = summary(journal, [task.name for task in tasks if not journal.is_finished(task)])
        (context.results / "summary.md").write_text(text)
        return text

    try:
        # A new machine has lost the build, so that is never skipped while anything needs it.
        if "build" in args.stages and (waiting or not tasks):
            if any(task.stage == "bench" for task in waiting):
                bench.prepare_in_background()
            build = Task("build", "build", lambda: build_stage.build(context))
            tasks.insert(0, build)
            if run_task(build, context, journal) != PASSED:
                waiting = []
        if waiting and not context.keel.is_file():
            print(f"{context.keel} is missing; run the build stage first.", file=sys.stderr)
            sys.exit(2)
        for task in waiting:
            write_summary()
            if context.seconds_left() <= 0 or run_task(task, context, journal) == OUT_OF_TIME:
                break
    finally:
        bench.sides.stop_background()
    print(f"\n{write_summary()}")
    sys.exit(any(journal.status(task.name) == FAILED for task in tasks))


if __name__ == "__main__":
    main()
