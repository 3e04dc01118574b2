"""The output of `keel generate`, which the peers' workers imitate, and a measured run of either."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from example import Example
from process import RunError, environment

SUMMARY = re.compile(r"sampled +([\d,]+) tokens? in ([\d,.]+) s")


@dataclass(frozen=True)
class Generation:
    # A line of the output for each prompt.
    rows: list[dict[str, Any]]
    # Of sampling alone, prefill included.
    seconds: float
    peak_bytes: int

    def prompts(self) -> list[list[int]]:
        return [row["prompt_ids"] for row in self.rows]

    def tokens(self) -> int:
        return sum(len(ids) for row in self.rows for ids in row["responses_ids"])

    def tokens_per_second(self) -> float:
        return self.tokens() / self.seconds


def print_generation(examples: Sequence[Example], seconds: float) -> None:
    for each in examples:
        print(json.dumps({"prompt_ids": each.prompt, "responses_ids": each.responses}))
    tokens = sum(len(ids) for each in examples for ids in each.responses)
    print(f"sampled {tokens:,} tokens in {seconds:.3f} s", file=sys.stderr)


def measure_generation(label: str, command: list[str], threads: int) -> Generation:
    """Shows the command's log only if it fails."""
    with tempfile.TemporaryFile() as rows, tempfile.TemporaryFile("w+", errors="replace") as output:
        with subprocess.Popen(
            command, env=environment(threads), stdout=rows, stderr=output
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        rows.seek(0)
        output.seek(0)
        log = output.read()
        if process.returncode != 0:
            raise RunError(f"{log}\n{shlex.join(command)} failed with status {process.returncode}.")
        if not (summary := SUMMARY.search(log)):
            raise RunError(f"{log}\n{shlex.join(command)} did not say how long it sampled.")
        tokens, seconds = (float(number.replace(",", "")) for number in summary.groups())
        run = Generation([json.loads(line) for line in rows], seconds, usage.ru_maxrss * 1024)
    if tokens != run.tokens():
        raise RunError(f"{label} counted {tokens:,.0f} tokens, but printed {run.tokens():,}.")
    print(f"{label}: {run.tokens():,} tokens in {seconds:.2f} s", file=sys.stderr)
    return run
