#!/usr/bin/env python3
"""Writes small sums in words, with their answers, for configs/sums_grpo.toml.

No pair of numbers in held_out.jsonl occurs in train.jsonl, in either order.
"""

import argparse
import itertools
import json
import random
from pathlib import Path

LARGEST = 40
HELD_OUT = 128
QUESTIONS = (
    "What is {a} + {b}?",
    "Add {a} and {b}.",
    "Ann has {a} apples and buys {b} more. How many does she have now?",
    "A bus carries {a} adults and {b} children. How many people is that?",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default="data/sums", help="(%(default)s)")
    folder = parser.parse_args().folder
    chance = random.Random(0)
    pairs = list(itertools.combinations(range(1, LARGEST + 1), 2))
    chance.shuffle(pairs)
    folder.mkdir(parents=True, exist_ok=True)
    for name, some in (("held_out", pairs[:HELD_OUT]), ("train", pairs[HELD_OUT:])):
        with (folder / f"{name}.jsonl").open("w", encoding="utf-8") as file:
            for pair in some:
                a, b = chance.sample(pair, 2)
                row = {"prompt": chance.choice(QUESTIONS).format(a=a, b=b), "answer": a + b}
                print(json.dumps(row), file=file)
        print(f"{folder / name}.jsonl has {len(some)} rows")


if __name__ == "__main__":
    main()
