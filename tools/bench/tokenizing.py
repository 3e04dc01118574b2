"""Measures `keel prepare` on GSM8K, repeated: its speed, its memory, and a start on cached data.

Speed is compared with the batch encoding of `tokenizers` on the same cores. Keel's time includes
starting, reading JSON and writing the cache; the other's is the encoding alone. Exits 1 if a goal
is missed.
"""

import argparse
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

from arguments import positive
from comparison import markdown_table
from jobs import SFT
from runner import to_toml

INDEX_BYTES_A_ROW = 100
MEMORY_TOLERANCE = 0.1
CACHED_SECONDS = 1.0
SAMPLING_SECONDS = 0.005
BATCH_TEXTS = 20_000


@dataclass(frozen=True)
class Prepared:
    seconds: float
    peak_bytes: int  # Of anonymous memory, so the mapped files do not count.


class Corpus:
    """A JSONL file of about `megabytes`, in a folder that also holds its config and its cache."""

    def __init__(self, folder: Path, lines: list[bytes], megabytes: int, model: Path) -> None:
        folder.mkdir()
        self.rows = max(1, round(megabytes * 1e6 * len(lines) / sum(map(len, lines))))
        self._lines = lines
        self._folder = folder
        with (folder / "rows.jsonl").open("wb") as file:
            file.writelines(itertools.islice(itertools.cycle(lines), self.rows))
        (folder / "cache").mkdir()
        config = to_toml(
            run={"dir": str(folder / "run")},
            model={"path": str(model)},
            data={"train": "rows.jsonl", "prompt_key": SFT.prompt_key, **SFT.response_keys},
            trainer={"steps": 1},
        )
        (folder / "job.toml").write_text(config, encoding="utf-8")

    def texts(self) -> Iterator[str]:
        for row in itertools.islice(itertools.cycle(map(json.loads, self._lines)), self.rows):
            yield from (row[key] for key in (SFT.prompt_key, *SFT.response_keys.values()))

    def prepare(self, keel: Path) -> Prepared:
        cache = f"run.cache_dir={self._folder / 'cache'}"
        return measure([str(keel), "prepare", str(self._folder / "job.toml"), cache])


def anonymous_bytes(pid: int) -> int:
    """0 for a process that has ended but has not been waited for."""
    found = re.search(r"RssAnon:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def measure(command: list[str]) -> Prepared:
    """Shows the command's output only if it fails."""
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        start, peak_bytes = time.perf_counter(), 0
        with subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT) as process:
            while process.poll() is None:
                peak_bytes = max(peak_bytes, anonymous_bytes(process.pid))
                time.sleep(SAMPLING_SECONDS)
        if process.returncode != 0:
            output.seek(0)
            failure = f"{shlex.join(command)} failed with status {process.returncode}."
            sys.exit(f"{output.read()}\n{failure}")
        return Prepared(time.perf_counter() - start, peak_bytes)


def time_tokenizers(model: Path, texts: Iterator[str]) -> float:
    os.environ["TOKENIZERS_PARALLELISM"] = "true"
    os.environ["RAYON_NUM_THREADS"] = str(len(os.sched_getaffinity(0)))
    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
    seconds = 0.0
    while batch := list(itertools.islice(texts, BATCH_TEXTS)):
        start = time.perf_counter()
        encodings = tokenizer.encode_batch_fast(batch, add_special_tokens=False)
        seconds += time.perf_counter() - start
        del encodings  # Freeing them is not timed.
    return seconds


def result(name: str, measured: float, limit: float, goal: str) -> dict[str, str]:
    return {
        "Measure": name,
        "Keel": f"{measured:,.2f}",
        "At most": f"{limit:,.2f}",
        "Which is": goal,
        "Met": "yes" if measured <= limit else "NO",
    }


def results(options: argparse.Namespace, scratch: Path) -> Iterator[dict[str, str]]:
    keel, model = options.keel.resolve(), Path(options.model).resolve()
    if not model.is_dir():
        model = Path(snapshot_download(options.model, allow_patterns=["*.json", "*.safetensors"]))
    lines = [line + b"\n" for line in (options.data / SFT.file).read_bytes().splitlines() if line]
    small = Corpus(scratch / "small", lines, options.small, model)
    first = small.prepare(keel)
    peer_seconds = time_tokenizers(model, small.texts())
    yield result(f"Seconds for {options.small} MB", first.seconds, peer_seconds, "`tokenizers`")
    yield result("Seconds once cached", small.prepare(keel).seconds, CACHED_SECONDS, "the goal")

    large = Corpus(scratch / "large", lines, options.large, model)
    index_bytes = INDEX_BYTES_A_ROW * (large.rows - small.rows)
    yield result(
        f"Anonymous MiB for {options.large} MB",
        large.prepare(keel).peak_bytes / 2**20,
        (first.peak_bytes * (1 + MEMORY_TOLERANCE) + index_bytes) / 2**20,
        f"{first.peak_bytes / 2**20:,.2f} for {options.small} MB, {MEMORY_TOLERANCE:.0%}, an index",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--keel", type=Path, default="build/bin/keel", help="the binary (%(default)s)")
    add("--data", type=Path, default="data/gsm8k", help="the GSM8K folder (%(default)s)")
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a folder or a hub name")
    add("--small", type=positive, default=100, help="the MB that are timed (%(default)s)")
    add("--large", type=positive, default=1000, help="the MB for the memory goal (%(default)s)")
    options = parser.parse_args()
    if options.large <= options.small:
        parser.error("--large must exceed --small")
    with tempfile.TemporaryDirectory() as scratch:
        table = list(results(options, Path(scratch)))
    print(f"Cores: {len(os.sched_getaffinity(0))}\n\n{markdown_table(table)}")
    sys.exit(0 if all(row["Met"] == "yes" for row in table) else 1)


if __name__ == "__main__":
    main()
