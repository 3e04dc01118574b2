"""Measures the memory that ZeRO-3, Ulysses and the ring save, and compares `keel plan` with it.

Each figure is the peak resident memory of the busiest rank, less that of an idle rank: one that
trains a model of a few hundred weights on as many ranks. Exits 1 if a goal is missed.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from comparison import markdown_table
from runner import to_toml

PLAN_TOLERANCE = 0.2

SMOLLM2_135M: dict[str, object] = {
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "tie_word_embeddings": True,
}
# Its layers, with few enough weights that activations are nearly all of the memory.
SHALLOW = SMOLLM2_135M | {"vocab_size": 2048, "num_hidden_layers": 8}
IDLE = SMOLLM2_135M | {"vocab_size": 2, "hidden_size": 18, "intermediate_size": 2}


@dataclass(frozen=True)
class Job:
    name: str
    model: Mapping[str, object]
    tokens: int
    examples: int
    optimizer: str
    steps: int
    # Layouts of four ranks, with the most that each may take of one rank's memory.
    goals: Mapping[str, float]


# Adam's state first meets the other buffers in the second step.
JOBS = (
    Job("Model state", SMOLLM2_135M, 4, 4, "adamw", 2, {"dp=4,zero=3": 0.40}),
    Job("8,192 tokens", SHALLOW, 8192, 1, "sgd", 1, {"sp=4": 0.35, "cp=4": 0.35}),
)


@dataclass(frozen=True)
class Memory:
    measured: float
    planned: float


def write_config(folder: Path, job: Job) -> Path:
    length = job.tokens + 1  # The last token is only predicted.
    row = json.dumps({"prompt_ids": [], "response_ids": [i % 2 for i in range(length)]})
    (folder / "rows.jsonl").write_text(f"{row}\n" * job.examples)
    config = folder / "job.toml"
    config.write_text(
        to_toml(
            run={"dir": str(folder / "run"), "threads": 1},
            model=job.model,
            data={"train": "rows.jsonl", "max_length": length},
            trainer={"steps": job.steps, "global_batch": job.examples},
            optimizer={"name": job.optimizer},
        )
    )
    return config


def run(keel: Path, job: Job, layout: str) -> Memory:
    overrides = [f"parallel.{each}" for each in layout.split(",") if "=" in each]
    with tempfile.TemporaryDirectory() as scratch:
        config = write_config(Path(scratch), job)
        subprocess.run([keel, "train", config, *overrides], check=True, stdout=subprocess.DEVNULL)
        last_step = Path(scratch, "run/metrics.jsonl").read_text().splitlines()[-1]
        ranks = "4" if overrides else "1"
        plan = [str(keel), "plan", str(config), "--ranks", ranks, "--memory", "1TB", "--json"]
        plans = map(json.loads, subprocess.check_output(plan, text=True).splitlines())
        planned = next(each["memory_bytes"] for each in plans if each["layout"] == layout)
    return Memory(json.loads(last_step)["perf/peak_memory_bytes"], planned)


def above_idle(keel: Path, job: Job, layout: str) -> Memory:
    print(f"{job.name}, {layout}", file=sys.stderr)
    idle = run(keel, Job("Idle", IDLE, 4, job.examples, job.optimizer, job.steps, {}), layout)
    busy = run(keel, job, layout)
    return Memory(busy.measured - idle.measured, busy.planned)


def rows(keel: Path, job: Job) -> Iterator[dict[str, str]]:
    alone = above_idle(keel, job, "one rank")
    for layout, goal in {"one rank": 1.0, **job.goals}.items():
        memory = above_idle(keel, job, layout) if layout in job.goals else alone
        share = memory.measured / alone.measured
        error = memory.planned / memory.measured - 1
        yield {
            "Job": job.name,
            "Layout": layout,
            "MiB": f"{memory.measured / 2**20:,.0f}",
            "Of one rank's": f"{share:.1%}",
            "Goal": f"{goal:.0%}" if layout in job.goals else "",
            "`keel plan`": f"{memory.planned / 2**20:,.0f} ({error:+.0%})",
            "Met": "yes" if share <= goal and abs(error) <= PLAN_TOLERANCE else "NO",
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keel", type=Path, default="build/bin/keel", help="the binary")
    keel = parser.parse_args().keel.resolve()
    table = [row for job in JOBS for row in rows(keel, job)]
    print(markdown_table(table))
    sys.exit(0 if all(row["Met"] == "yes" for row in table) else 1)


if __name__ == "__main__":
    main()
