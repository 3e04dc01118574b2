"""Reads rows of text and tokenises them as Keel does."""

import itertools
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transformers import PreTrainedTokenizerBase

from example import Example


def read_rows(path: Path, limit: int | None) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as file:
        rows = [json.loads(line) for line in itertools.islice(filter(str.strip, file), limit)]
    if len(rows) < (limit or 1):
        sys.exit(f"{path} has {len(rows)} rows, fewer than the {limit or 1} needed.")
    return rows


def read_chats(path: Path, prompt_key: str, limit: int | None) -> list[list[dict[str, str]]]:
    """Each row's prompt as a user's turn."""
    return [[{"role": "user", "content": row[prompt_key]}] for row in read_rows(path, limit)]


def read_examples(
    path: Path,
    tokenizer: PreTrainedTokenizerBase,
    prompt_key: str,
    response_keys: Sequence[str],
    limit: int | None = None,
) -> list[Example]:
    rows = read_rows(path, limit)
    try:
        return [
            Example(row["prompt_ids"], [row[f"{key}_ids"] for key in response_keys])
            if "prompt_ids" in row
            else Example(
                tokenizer.encode(row[prompt_key]),
                [encode_response(tokenizer, row[key]) for key in response_keys],
            )
            for row in rows
        ]
    except KeyError as key:
        sys.exit(f"A row of {path} has no key {key}.")


def encode_response(tokenizer: PreTrainedTokenizerBase, text: str) -> list[int]:
    """A response is tokenised apart from its prompt, and ends in one end token."""
    ids: list[int] = tokenizer.encode(text, add_special_tokens=False)
    end = [tokenizer.eos_token_id]
    return ids if ids[-1:] == end else ids + end
