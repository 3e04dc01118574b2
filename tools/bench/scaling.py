"""Times two ranks of one thread against one rank of one thread."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from comparison import Figure, at_least, loss_agreement, speed_ups, spread, timed_seconds
from process import Run
from runner import Runner


@dataclass(frozen=True)
class Layout:
    overrides: tuple[str, ...]
    speed_up: float


LAYOUTS = {
    "dp": Layout(("parallel.dp=2",), 1.8),
    "sp": Layout(("parallel.sp=2",), 1.5),
    "cp": Layout(("parallel.cp=2",), 1.5),
    # A pipeline needs several micro-batches for each stage.
    "pp": Layout(("parallel.pp=2", "trainer.micro_batch_tokens=768"), 1.5),
    "zero3": Layout(("parallel.dp=2", "parallel.zero=3"), 1.5),
    "tp": Layout(("parallel.tp=2",), 1.5),
}
# `tp` must divide the heads, so it gets new weights with these, and the model's other sizes.
EVEN_HEADS = {"num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 64}
KEPT_SIZES = (
    "vocab_size",
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "tie_word_embeddings",
)


def scaling(runner: Runner, steps: int, rounds: int, layouts: Sequence[str]) -> Iterator[Figure]:
    runner = replace(runner, threads=1)
    if chosen := {name: LAYOUTS[name] for name in layouts if name != "tp"}:
        yield from against_one_rank("One rank", runner, steps, rounds, chosen, with_limit=True)
    if "tp" in layouts:
        config = runner.model_config()
        even = replace(runner, sizes={key: config[key] for key in KEPT_SIZES} | EVEN_HEADS)
        yield from against_one_rank(
            "One rank, 8 and 4 heads", even, steps, rounds, {"tp": LAYOUTS["tp"]}
        )


def beside_a_twin(runner: Runner, steps: int) -> Run:
    """The slower of two that run at once. It shows what two of these cores can give."""
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(runner.run_keel, (steps, steps)))
    return max(runs, key=lambda run: sum(run.step_seconds()))


def against_one_rank(
    label: str,
    runner: Runner,
    steps: int,
    rounds: int,
    layouts: Mapping[str, Layout],
    with_limit: bool = False,
) -> Iterator[Figure]:
    one: list[Run] = []
    crowded: list[Run] = []
    two: dict[str, list[Run]] = {name: [] for name in layouts}
    for _ in range(rounds):
        one.append(runner.run_keel(steps))
        if with_limit:
            crowded.append(beside_a_twin(runner, steps))
        for name, runs in two.items():
            runs.append(runner.run_keel(steps, layouts[name].overrides))
    yield spread(f"{label}, seconds a step", timed_seconds(one))
    if with_limit:
        limits = [2 * each for each in speed_ups(crowded, one)]
        yield spread("Two separate jobs at once, speed-up", limits)
    for name, runs in two.items():
        yield spread(f"{name}, seconds a step", timed_seconds(runs))
        yield at_least(f"{name}, speed-up", speed_ups(runs, one), layouts[name].speed_up)
        yield loss_agreement(f"{name}, largest loss gap", runs, one, runner.job.loss_tolerance)
