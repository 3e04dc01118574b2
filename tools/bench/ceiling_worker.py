"""For each line of input, prints each library's float32 matrix-product rates, as JSON."""

import json
import math
import statistics
import sys
import time
from collections.abc import Callable

import torch

# Rows, inner width and columns.
SIZES = ((1024, 1024, 1024), (2048, 576, 1536), (2048, 2048, 2048))
# The products take turns, so that a slow spell of the machine meets them all.
TURNS = 8
SECONDS_A_TURN = 0.15

Product = Callable[[], object]


def mkl(rows: int, inner: int, columns: int) -> Product:
    left, right = torch.randn(rows, inner), torch.randn(inner, columns)
    result = torch.empty(rows, columns)
    return lambda: torch.mm(left, right, out=result)


def onednn(rows: int, inner: int, columns: int) -> Product:
    left = torch.randn(rows, inner)
    right = torch.ops.mkldnn._reorder_linear_weight(torch.randn(columns, inner), rows)
    return lambda: torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], "")


LIBRARIES = {"MKL": mkl, "oneDNN": onednn}


def one_turn(product: Product) -> list[float]:
    seconds: list[float] = []
    while sum(seconds) < SECONDS_A_TURN:
        began = time.perf_counter()
        product()
        seconds.append(time.perf_counter() - began)
    return seconds


def measure() -> dict[str, object]:
    products = {(name, size): make(*size) for name, make in LIBRARIES.items() for size in SIZES}
    for product in products.values():
        product()
    seconds: dict[tuple[str, tuple[int, ...]], list[float]] = {key: [] for key in products}
    for _ in range(TURNS):
        for key, product in products.items():
            seconds[key] += one_turn(product)

    def best_rate(name: str, summary: Callable[[list[float]], float]) -> float:
        return max(2 * math.prod(size) / summary(seconds[name, size]) for size in SIZES)

    return {
        "sustained": {name: best_rate(name, statistics.fmean) for name in LIBRARIES},
        "burst": max(best_rate(name, min) for name in LIBRARIES),
    }


def main() -> None:
    for _ in sys.stdin:
        print(json.dumps(measure()), flush=True)


if __name__ == "__main__":
    main()
