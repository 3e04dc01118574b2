"""Times a job against the peak matmul rate and against TRL, alternating them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ceiling import Rates, ceiling_meter, higher
from comparison import (
    Figure,
    at_least,
    at_most,
    loss_agreement,
    ratios,
    speed_ups,
    spread,
    timed,
    timed_seconds,
)
from example import Example, in_steps
from generation import Generation
from jobs import GRPO, Job
from operations import step_operations
from peer import Choices, Peer
from process import Run
from runner import PeerSettings, Runner

Steps = Sequence[Sequence[Example]]


def speed(runner: Runner, steps: int, rounds: int, choices: Choices) -> Iterator[Figure]:
    job = runner.job
    # LoRA's goal is against uncompiled TRL, so compiled TRL gets figures of its own.
    peer = Peer(runner, replace(choices, compiled=(False,)) if job.lora_rank else choices)
    batches = list(in_steps(runner.examples(steps), job.examples_a_step))
    keel, trl, ceilings = [], [], []
    with ceiling_meter(runner.threads) as measure_ceiling:
        for _ in range(rounds):
            # The peer goes first, so that its search does not come between the two sides.
            if job.goals.speed_up:
                trl.append(peer.run(steps))
            before = measure_ceiling()
            keel.append(runner.run_keel(steps))
            ceilings.append(higher(before, measure_ceiling()))

    yield spread("Keel, seconds a step", timed_seconds(keel))
    yield spread("Keel, peak GiB", peak_gibibytes(keel))
    yield from against_ceiling(runner, batches, keel, ceilings)
    if job.name == GRPO.name:
        yield from prompts_computed_once(batches, keel[0])
    if trl:
        yield from peer.figures()
        yield from against_peer(job, keel, trl)
    if job.lora_rank and peer.settings and True in choices.compiled:
        yield from against_compiled(runner, steps, replace(peer.settings, compiled=True))


def against_ceiling(
    runner: Runner, batches: Steps, keel: Sequence[Run], ceilings: Sequence[Rates]
) -> Iterator[Figure]:
    config, job = runner.model_config(), runner.job
    needed = [step_operations(config, step, job.forward_passes()) / 1e9 for step in timed(batches)]
    rates = ratios(needed * len(keel), timed_seconds(keel))
    peaks = [max(each.values()) / 1e9 for each in ceilings for _ in needed]
    yield spread("GFLOP that a step needs", needed)
    yield spread("Keel, needed GFLOP/s", rates)
    for name in ceilings[0]:
        yield spread(f"Peak GFLOP/s of {name}", [each[name] / 1e9 for each in ceilings])
    yield at_least("Share of the peak matmul rate", ratios(rates, peaks), job.goals.share_of_peak)


def against_peer(job: Job, keel: Sequence[Run], trl: Sequence[Run]) -> Iterator[Figure]:
    memory = ratios(peak_gibibytes(keel), peak_gibibytes(trl))
    yield spread("TRL, seconds a step", timed_seconds(trl))
    yield spread("TRL, peak GiB", peak_gibibytes(trl))
    yield at_least("Speed-up over TRL", speed_ups(keel, trl), job.goals.speed_up)
    yield at_most("Share of TRL's peak memory", memory, job.goals.share_of_peer_memory)
    yield loss_agreement("Largest loss gap", keel, trl, job.loss_tolerance)


def against_compiled(runner: Runner, steps: int, settings: PeerSettings) -> Iterator[Figure]:
    trl, keel = [runner.run_trl(steps, settings)], [runner.run_keel(steps)]
    memory = ratios(peak_gibibytes(keel), peak_gibibytes(trl))
    yield spread("Speed-up over compiled TRL", speed_ups(keel, trl))
    yield spread("Share of compiled TRL's peak memory", memory)


def prompts_computed_once(batches: Steps, run: Run) -> Iterator[Figure]:
    groups = [group for step in batches for group in step]
    # Keel gives each response its own copy of the prompt's last token, which predicts its first.
    lengths = [group.fewest_tokens() + len(group.responses) - 1 for group in groups]
    once = sum(lengths)
    repeats = sum((len(group.responses) - 1) * (len(group.prompt) - 1) for group in groups)
    yield Figure("Tokens with each prompt once, and repeated", f"{once:,} and {once + repeats:,}")
    # A group that is cut has its prompt computed for each part.
    limit = run.settings["trainer"]["micro_batch_tokens"]
    cut = sum(length > limit for length in lengths)
    yield Figure(f"Groups over a micro-batch of {limit:,} tokens", str(cut), "0", cut == 0)


def peak_gibibytes(runs: Sequence[Run | Generation]) -> list[float]:
    return [run.peak_bytes / 2**30 for run in runs]
