"""For each line of input, prints each library's peak float32 matmul rate, as JSON."""

import json
import math
import sys
import time
from collections.abc import Callable

import torch

# Rows, inner width and columns.
SIZES = ((1024, 1024, 1024), (2048, 576, 1536), (2048, 2048, 2048))
# The matmuls take turns, so that a slow spell of the machine meets them all.
TURNS = 8
SECONDS_A_TURN = 0.15

Matmul = Callable[[], object]


def mkl(rows: int, inner: int, columns: int) -> Matmul:
    left, right = torch.randn(rows, inner), torch.randn(inner, columns)
    result = torch.empty(rows, columns)
    return lambda: torch.mm(left, right, out=result)


def onednn(rows: int, inner: int, columns: int) -> Matmul:
    left = torch.randn(rows, inner)
    right = torch.ops.mkldnn._reorder_linear_weight(torch.randn(columns, inner), rows)
    return lambda: torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], "")


LIBRARIES = {"MKL": mkl, "oneDNN": onednn}


def fastest_in_one_turn(matmul: Matmul) -> float:
    seconds: list[float] = []
    while sum(seconds) < SECONDS_A_TURN:
        began = time.perf_counter()
        matmul()
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def measure() -> dict[str, float]:
    """The FLOP/s of each library's single fastest matmul, at any of the sizes."""
    matmuls = {(name, size): make(*size) for name, make in LIBRARIES.items() for size in SIZES}
    peaks = dict.fromkeys(LIBRARIES, 0.0)
    for _ in range(TURNS):
        for (name, size), matmul in matmuls.items():
            peaks[name] = max(peaks[name], 2 * math.prod(size) / fastest_in_one_turn(matmul))
    return peaks


def main() -> None:
    for _ in sys.stdin:
        print(json.dumps(measure()), flush=True)


if __name__ == "__main__":
    main()
