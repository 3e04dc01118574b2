"""Traces one step of the benchmark at Keel's defaults, and lists where its time goes."""

import gzip
import json
from collections import Counter
from typing import Any

from sides import Sides
from stage import Context, Figures, TaskError

GPU_CATEGORIES = ("kernel", "gpu_memcpy", "gpu_memset")
# Enough for two micro-batches on an H100. A whole step's trace would be eight times as large.
ROWS = 64
SAVED_OPERATORS = 40

Event = dict[str, Any]


def outermost(events: list[Event]) -> list[Event]:
    """ATen's operators call each other, and the time of an inner one must not count twice."""
    kept: list[Event] = []
    for event in sorted(events, key=lambda each: (each["ts"], -each["dur"])):
        if not kept or event["ts"] >= kept[-1]["ts"] + kept[-1]["dur"]:
            kept.append(event)
    return kept


def top_operators(events: list[Event], device: str) -> Figures:
    """On a GPU these are its kernels. Times in a trace are microseconds."""
    if device == "cuda":
        work = [event for event in events if event.get("cat") in GPU_CATEGORIES]
    else:
        work = outermost([each for each in events if each.get("name", "").startswith("aten::")])
    if not work:
        raise TaskError(f"The trace has no operators of the device {device}.")
    calls = Counter(event["name"] for event in work)
    times: Counter[str] = Counter()
    for event in work:
        times[event["name"]] += event["dur"]
    span = max(each["ts"] + each["dur"] for each in work) - min(each["ts"] for each in work)
    return {
        "detail": f"{len(work)} operators fill {times.total() / span:.0%} of {span / 1e3:.0f} ms",
        "operators": [
            {"name": name, "calls": calls[name], "ms": time / 1e3, "share": time / times.total()}
            for name, time in times.most_common(SAVED_OPERATORS)
        ],
    }


def profile(context: Context, sides: Sides) -> Figures:
    rows = min(ROWS, sides.work.global_batch)
    sides.run_keel([f"trainer.global_batch={rows}", "trainer.steps=3", "run.profile=true"])
    trace = (sides.run_dir / "profile/rank-0.json").read_bytes()
    (context.results / "keel_trace.json.gz").write_bytes(gzip.compress(trace, compresslevel=6))
    return top_operators(json.loads(trace, strict=False)["traceEvents"], context.machine.device)
