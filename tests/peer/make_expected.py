"""Rewrites tests/data/peer: tiny models, rows, and what TRL and transformers compute from them.

Run it with `tools/env/run.sh peer python tests/peer/make_expected.py`.
"""

import json
import random
import shutil
from pathlib import Path

import datasets
import torch
import transformers

import rows
import tiny_models
import trl_run
from cases import CASES, GLOBAL_BATCH, STEPS, Case
from schedules import Schedule

FIXTURES = Path(__file__).resolve().parents[1] / "data" / "peer"

SCHEDULE_STEPS = 12
SCHEDULES = (
    Schedule("constant", warmup_steps=3),
    Schedule("linear", warmup_steps=0),
    Schedule("linear", warmup_steps=3),
    Schedule("cosine", warmup_steps=3),
    Schedule("cosine", warmup_steps=3, final_lr_fraction=0.1),
    Schedule("wsd", warmup_steps=2, decay_steps=4),
)


def write_inputs() -> None:
    rng = random.Random(0)
    epoch = range(STEPS * GLOBAL_BATCH)
    pairs = [rows.pair_row(rng) for _ in epoch]
    rows.write_jsonl(FIXTURES / "pairs.jsonl", pairs)
    rows.write_jsonl(FIXTURES / "sft.jsonl", (rows.sft_row(rng) for _ in epoch))
    rows.write_jsonl(
        FIXTURES / "ids.jsonl", (rows.ids_row(rng, tiny_models.VOCABULARY) for _ in epoch)
    )
    tiny_models.write_tied(FIXTURES / "tied", (text for pair in pairs for text in pair.values()))
    tiny_models.write_untied(FIXTURES / "untied")
    tiny_models.write_biased(FIXTURES / "biased")


def write_case(case: Case) -> None:
    steps = trl_run.train(case, FIXTURES)
    first, lowest = steps[0]["loss"], min(step["loss"] for step in steps)
    assert len(steps) == STEPS
    assert lowest < 0.9 * first, f"{case.name} hardly learns"
    assert any(step["grad_norm"] > case.clip_norm for step in steps), f"{case.name} never clips"
    (FIXTURES / f"{case.name}.toml").write_text(case.keel_config())
    rows.write_jsonl(FIXTURES / f"{case.name}.expected.jsonl", steps)
    print(f"{case.name}: loss {first:.4f} at first, {lowest:.4f} at best")


def write_schedules() -> None:
    entries = [{**each.options(), "rates": each.rates(SCHEDULE_STEPS)} for each in SCHEDULES]
    (FIXTURES / "schedules.json").write_text(json.dumps(entries, indent=2) + "\n")


def main() -> None:
    torch.set_num_threads(1)  # The order of summation, and so the last digits, depend on it.
    datasets.disable_progress_bars()
    transformers.logging.disable_progress_bar()
    if FIXTURES.exists():
        shutil.rmtree(FIXTURES)
    FIXTURES.mkdir(parents=True)
    write_inputs()
    for case in CASES:
        write_case(case)
    write_schedules()


if __name__ == "__main__":
    main()
