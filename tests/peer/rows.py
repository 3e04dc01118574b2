"""Ragged training rows that a tiny model can start to learn in a few steps."""

import json
import random
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

NAMES = ("Ada", "Bo", "Chidi", "Dagný", "Emre", "Françoise")
THINGS = ("ropes", "sails", "oars", "anchors", "lanterns")
# Without some, DPO's accuracy is 1 after the first update.
WRONG_PREFERENCES = 0.2


def write_jsonl(path: Path, rows: Iterable[Mapping[str, object]]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def read_jsonl(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def sft_row(rng: random.Random) -> dict[str, str]:
    prompt, answer, _ = problem(rng)
    return {"prompt": prompt, "response": answer}


def pair_row(rng: random.Random) -> dict[str, str]:
    prompt, chosen, rejected = problem(rng)
    if rng.random() < WRONG_PREFERENCES:
        chosen, rejected = rejected, chosen
    return {"prompt": prompt, "chosen": chosen, "rejected": rejected}


def ids_row(rng: random.Random, vocabulary: int) -> dict[str, list[int]]:
    """A random prompt, and a response that cycles through a dozen ids with no end token."""
    cycle = range(vocabulary - 1, 0, -vocabulary // 12)
    start = rng.randrange(len(cycle))
    return {
        "prompt_ids": [rng.randrange(vocabulary) for _ in range(rng.randint(1, 40))],
        "response_ids": [cycle[(start + i) % len(cycle)] for i in range(rng.randint(1, 40))],
    }


def problem(rng: random.Random) -> tuple[str, str, str]:
    """A sum in words, with a worked answer and a guess."""
    name, things = rng.choice(NAMES), rng.choice(THINGS)
    total = rng.randint(2, 20)
    story, working = [f"{name} has {total} {things}."], []
    for _ in range(rng.randint(0, 3)):
        more = rng.randint(2, 20)
        story.append(f"{rng.choice(NAMES)} brings {more} more.")
        working.append(f"{total} + {more} = {total + more}.")
        total += more
    excuses = ["It's hard to say."] * rng.randint(0, 2)
    return (
        # The newline keeps tokens from merging across the boundary, as TRL would let them.
        " ".join([*story, "How many are there?\n"]),
        " ".join([*working, f"There are {total} {things}."]),
        " ".join([*excuses, f"Perhaps {total + rng.randint(1, 9)}?"]),
    )
