"""Exits 1 unless two runs logged the same numbers outside perf/, within the design's bound."""

import json
import math
import sys
from pathlib import Path


def numbers(run):
    lines = map(json.loads, (Path(run) / "metrics.jsonl").read_text().splitlines())
    return [(k, v) for line in lines for k, v in line.items() if not k.startswith("perf/")]


expected, actual = numbers(sys.argv[1]), numbers(sys.argv[2])
assert expected
for (key, wanted), (other, found) in zip(expected, actual, strict=True):
    assert key == other
    assert math.isclose(found, wanted, rel_tol=1e-10, abs_tol=1e-12), (key, found, wanted)
