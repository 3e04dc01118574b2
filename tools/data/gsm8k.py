#!/usr/bin/env python3
"""Fetches GSM8K, from openai/grade-school-math (MIT licence), as rows that Keel trains on.

The recipes in configs/ use these files. Every solution in them ends in a line "#### NUMBER".

  train.jsonl           `question` and `answer`, for SFT: GSM8K's training set.
  train_pairs.jsonl     `prompt`, `chosen` and `rejected`, for DPO: the first right and the first
                        wrong of four published model solutions.
  train_rollouts.jsonl  `prompt`, `responses` and `rewards`, for GRPO: all four solutions, with the
                        reward 1 where the answer is right.
  train_labelled.jsonl  `prompt`, `response` and `label`, for KTO: each solution of those pairs.
  held_out.jsonl        `question` and `answer`, for evaluation.
  held_out_pairs.jsonl  Pairs for the same questions.

Model solutions were published only for GSM8K's 1,319 test questions. The pairs and rollouts for
training take the first 1,000 of them, and the last 319 are held out of all training. So after
training on either, evaluate on the held-out files only, and never report a score on the test set.

test.jsonl, pairs.jsonl and rollouts.jsonl have all 1,319 questions as they were published.
The benchmarks use them.
"""

from __future__ import annotations

import argparse
import hashlib
import http.client
import json
import re
import sys
import urllib.request
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

COMMIT = "3101c7d5072418e28b9008a6636bde82a006892c"
SOURCE = f"https://github.com/openai/grade-school-math/raw/{COMMIT}/grade_school_math/data"
SOLVERS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")
TRAINING_QUESTIONS = 1000
# Of the files as this script writes them.
SHA256 = {
    "train.jsonl": "17f347dc51477c50d4efb83959dbb7c56297aba886e5544ee2aaed3024813465",
    "test.jsonl": "3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
    "pairs.jsonl": "b16343472514e1031a10f3f5dc6df8e64919e26a86ea5008f655b4d8fdf43d95",
    "rollouts.jsonl": "8516e8a9cc9afddc22ec93a24c36d7c2278ff8c1e2f263c3abaea869af12309f",
}

Row = dict[str, Any]


def read_rows(name: str, folder: Path | None) -> list[Row]:
    """Reads one of the repository's files from `folder`, or else downloads it."""
    place = f"{folder or SOURCE}/{name}"
    try:
        with (
            Path(place).open("rb") if folder else urllib.request.urlopen(place, timeout=60) as file
        ):
            return [json.loads(line) for line in file.read().splitlines()]
    except (OSError, ValueError, http.client.HTTPException) as error:
        advice = "" if folder else "\nIf you have a copy of the files, pass --from FOLDER."
        sys.exit(f"Cannot read {place}: {error}{advice}")


def pairs(problems: Iterable[Row]) -> Iterator[Row]:
    for problem in problems:
        attempts = [problem[solver] for solver in SOLVERS]
        right = [attempt["solution"] for attempt in attempts if attempt["is_correct"]]
        wrong = [attempt["solution"] for attempt in attempts if not attempt["is_correct"]]
        if right and wrong:
            yield {"prompt": problem["question"] + "\n", "chosen": right[0], "rejected": wrong[0]}


def rollouts(problems: Iterable[Row]) -> Iterator[Row]:
    for problem in problems:
        attempts = [problem[solver] for solver in SOLVERS]
        yield {
            "prompt": problem["question"] + "\n",
            "responses": [attempt["solution"] for attempt in attempts],
            "rewards": [float(attempt["is_correct"]) for attempt in attempts],
        }


def in_training_format(row: Row) -> Row:
    """Makes a pair or a group look like train.jsonl, whose last line is "#### 18", not "A: 18"."""

    def solution(text: str) -> str:
        return re.sub(r"(^|\n)A: (?=[^\n]*\Z)", r"\1#### ", text)

    changed = row | {"prompt": row["prompt"].removesuffix("\n")}
    if "responses" in row:
        return changed | {"responses": [solution(text) for text in row["responses"]]}
    return changed | {side: solution(row[side]) for side in ("chosen", "rejected")}


def split_files(published: dict[str, list[Row]]) -> dict[str, list[Row]]:
    held_out = published["test.jsonl"][TRAINING_QUESTIONS:]
    questions = {row["question"] for row in held_out}

    def part(name: str, is_held_out: bool) -> list[Row]:
        rows = map(in_training_format, published[name])
        return [row for row in rows if (row["prompt"] in questions) == is_held_out]

    return {
        "train_pairs.jsonl": part("pairs.jsonl", is_held_out=False),
        "train_rollouts.jsonl": part("rollouts.jsonl", is_held_out=False),
        "train_labelled.jsonl": [
            {"prompt": pair["prompt"], "response": pair[side], "label": side == "chosen"}
            for pair in part("pairs.jsonl", is_held_out=False)
            for side in ("chosen", "rejected")
        ],
        "held_out.jsonl": held_out,
        "held_out_pairs.jsonl": part("pairs.jsonl", is_held_out=True),
    }


def published_files(folder: Path | None) -> dict[str, list[Row]]:
    if folder and (folder / "rollouts.jsonl").exists():
        return {name: read_rows(name, folder) for name in SHA256}
    solved = read_rows("example_model_solutions.jsonl", folder)
    return {
        "train.jsonl": read_rows("train.jsonl", folder),
        "test.jsonl": read_rows("test.jsonl", folder),
        "pairs.jsonl": list(pairs(solved)),
        "rollouts.jsonl": list(rollouts(solved)),
    }


def write_rows(path: Path, rows: list[Row]) -> None:
    content = "".join(json.dumps(row) + "\n" for row in rows).encode()
    path.write_bytes(content)
    print(f"{path}: {len(rows):,} rows")
    if path.name in SHA256 and hashlib.sha256(content).hexdigest() != SHA256[path.name]:
        print(f"Warning: {path} is not the data that Keel was measured on.", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "out", nargs="?", type=Path, default="data/gsm8k", help="where to write (%(default)s)"
    )
    parser.add_argument(
        "--from",
        dest="folder",
        type=Path,
        help="instead of downloading, read a copy of the repository's grade_school_math/data, "
        "or a folder that this script wrote",
    )
    args = parser.parse_args()

    files = published_files(args.folder)
    files |= split_files(files)
    args.out.mkdir(parents=True, exist_ok=True)
    for name, rows in files.items():
        write_rows(args.out / name, rows)


if __name__ == "__main__":
    main()
