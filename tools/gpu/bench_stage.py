"""Times Keel against transformers, each at its best settings, on the same weights and rows.

Exits 1 if a side cannot run, if the numbers disagree, or if there is no trace. Speed is not judged.
"""

import functools
import gzip
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import torch
import transformers

from comparison import markdown_table, relative_gap
from sides import WARM_UP_STEPS, Bench, Side, keel_side, median, peer_side
from stage import Step, stage_parser, start_stage
from workload import SMALL, Workload

# The sizes that are tried, in rows.
PEER_MICRO_BATCHES = (4, 8, 16, 32)
KEEL_MICRO_BATCHES = (8, 16, 32)
KEEL_HEAD_CHUNKS = (4, 2, 8, 16)
ROUNDS = 2
# The peer is compiled only if that ends by then, which leaves time for the rounds.
COMPILED_BY_SECONDS = 380
# Relative, over the warm-up. The sides round to bfloat16 at different places.
TOLERANCES = {"loss": 5e-3, "grad_norm": 5e-2}

Rounds = dict[Side, list[list[Step]]]


def best_keel(bench: Bench, work: Workload) -> Side:
    """Chooses the micro-batch first, and then the head's chunk."""

    def side(micro_batch: int, chunk: int) -> Side:
        return keel_side(micro_batch * work.row_tokens, chunk * work.row_tokens)

    seconds = functools.cache(bench.seconds)
    rows = min(KEEL_MICRO_BATCHES, key=lambda rows: seconds(side(rows, KEEL_HEAD_CHUNKS[0])))
    return min((side(rows, chunk) for chunk in KEEL_HEAD_CHUNKS if chunk <= rows), key=seconds)


def keep_trace(bench: Bench, keel: Side, file: Path) -> bool:
    file.unlink(missing_ok=True)
    trace = bench.run_dir / "profile/rank-0.json"
    if bench.run(Side(keel.name, (*keel.settings, "run.profile=true"))) and trace.is_file():
        file.write_bytes(gzip.compress(trace.read_bytes()))
    return file.is_file()


def alternate(bench: Bench, sides: list[Side]) -> Rounds:
    rounds: Rounds = {}
    for side in sides * ROUNDS:
        if steps := bench.run(side):
            rounds.setdefault(side, []).append(steps)
    return rounds


def disagreements(rounds: Rounds, keel: Side) -> Iterator[str]:
    for side, runs in rounds.items():
        for number in range(WARM_UP_STEPS):
            for key, tolerance in TOLERANCES.items():
                ours, theirs = rounds[keel][0][number][key], runs[0][number][key]
                if relative_gap(ours, theirs) > tolerance:
                    yield f"Step {number + 1}'s {key} is {ours} in Keel, {theirs} in {side.name}."


def figures(rounds: Rounds, side: Side, keel: Side, work: Workload) -> dict[str, float]:
    """Every side's MFU is over the peak that Keel's perf/mfu uses."""
    runs = rounds[side]
    seconds = median(runs)
    speed_up = seconds / median(rounds[keel])
    return {
        "step_seconds": seconds,
        "tokens_per_second": work.step_tokens() / seconds,
        "flops_per_second": work.step_flops() / seconds,
        "mfu": median(rounds[keel], "perf/mfu") / speed_up,
        "peak_memory_bytes": max(run[-1]["perf/peak_memory_bytes"] for run in runs),
        "first_loss": runs[0][0]["loss"],
        "last_loss": runs[0][-1]["loss"],
        "keel_speed_up": speed_up,
    }


def cells(side: Side, found: dict[str, float]) -> dict[str, str]:
    return {
        "Side": side.name,
        "Tokens/s": f"{found['tokens_per_second']:,.0f}",
        "TFLOP/s": f"{found['flops_per_second'] / 1e12:.3g}",
        "MFU": f"{found['mfu']:.1%}",
        "Peak GiB": f"{found['peak_memory_bytes'] / 2**30:.1f}",
        "Loss": f"{found['first_loss']:.4f} to {found['last_loss']:.4f}",
        "Keel's speed-up": f"{found['keel_speed_up']:.2f}",
        "Settings": " ".join(side.settings),
    }


def main() -> None:
    start = time.monotonic()
    parser = stage_parser(__doc__)
    parser.add_argument("--no-compile", action="store_true")
    args = parser.parse_args()
    if args.device == "cuda" and not torch.cuda.is_available():
        sys.exit("PyTorch sees no GPU. To try the script here, add: --device cpu --small")
    stage, work = start_stage("bench", args), SMALL if args.small else Workload()
    machine = torch.cuda.get_device_name() if args.device == "cuda" else "CPU"
    conditions = f"{machine}, PyTorch {torch.__version__}, transformers {transformers.__version__}"
    print(conditions, work, sep="\n")
    transformers.logging.disable_progress_bar()
    bench = Bench(stage, work)

    keel = best_keel(bench, work)
    traced = keep_trace(bench, keel, args.results / "keel_trace.json.gz")
    micro_batch = min(PEER_MICRO_BATCHES, key=lambda rows: bench.seconds(peer_side(rows)))
    sides, compiled = [keel, peer_side(micro_batch)], peer_side(micro_batch, compiled=True)
    seconds_left = max(1, start + COMPILED_BY_SECONDS - time.monotonic())
    if not args.no_compile and bench.run(compiled, seconds_left):
        sides.append(compiled)

    rounds = alternate(bench, sides)
    faults = [
        f"{each.name} failed a round." for each in sides if len(rounds.get(each, ())) < ROUNDS
    ]
    faults += [] if traced else ["Keel wrote no trace."]
    found = {}
    if keel in rounds:
        faults += disagreements(rounds, keel)
        found = {side: figures(rounds, side, keel, work) for side in rounds}
        print(f"\n{markdown_table([cells(*each) for each in found.items()])}\n")
        print(f"Medians of steps {WARM_UP_STEPS + 1} to {work.steps} of {ROUNDS} rounds.")
    if compiled not in found:
        print("The peer was not timed under torch.compile.")
    stage.write_report(
        {
            "conditions": conditions,
            "workload": asdict(work),
            "sides": [asdict(side) | each for side, each in found.items()],
            "faults": faults,
            "trials": bench.trials,
        }
    )
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
