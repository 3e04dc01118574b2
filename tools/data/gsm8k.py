#!/usr/bin/env python3
"""Fetches GSM8K, from openai/grade-school-math (MIT licence), as rows that Keel trains on.

train.jsonl and test.jsonl have `question` and `answer`, for SFT. pairs.jsonl has `prompt`,
`chosen` and `rejected`, for DPO: the first right and the first wrong of four published model
solutions. rollouts.jsonl has `prompt`, `responses` and `rewards`, for GRPO: all four, with the
reward 1 where the answer is right. Both have the questions of test.jsonl, so do not train on them
and evaluate on that.
"""

from __future__ import annotations

import argparse
import hashlib
import http.client
import json
import sys
import urllib.request
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

COMMIT = "3101c7d5072418e28b9008a6636bde82a006892c"
SOURCE = f"https://github.com/openai/grade-school-math/raw/{COMMIT}/grade_school_math/data"
SOLVERS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")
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


def write_rows(path: Path, rows: list[Row]) -> None:
    content = "".join(json.dumps(row) + "\n" for row in rows).encode()
    path.write_bytes(content)
    print(f"{path}: {len(rows):,} rows")
    if hashlib.sha256(content).hexdigest() != SHA256[path.name]:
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
        help="read a copy of the repository's grade_school_math/data instead of downloading",
    )
    args = parser.parse_args()

    solved = read_rows("example_model_solutions.jsonl", args.folder)
    files = {
        "train.jsonl": read_rows("train.jsonl", args.folder),
        "test.jsonl": read_rows("test.jsonl", args.folder),
        "pairs.jsonl": list(pairs(solved)),
        "rollouts.jsonl": list(rollouts(solved)),
    }
    args.out.mkdir(parents=True, exist_ok=True)
    for name, rows in files.items():
        write_rows(args.out / name, rows)


if __name__ == "__main__":
    main()
