"""For each line of input, prints the best float32 matrix-product rate of each library, as JSON."""

import json
import math
import sys
import time
from collections.abc import Callable

import torch

# Rows, inner width and columns.
SIZES = ((1024, 1024, 1024), (2048, 576, 1536), (2048, 2048, 2048))
SECONDS_A_SIZE = 0.15

Product = Callable[[], object]


def mkl(rows: int, inner: int, columns: int) -> Product:
    left, right = torch.randn(rows, inner), torch.randn(inner, columns)
    result = torch.empty(rows, columns)
    return lambda: torch.mm(left, right, out=result)


def onednn(rows: int, inner: int, columns: int) -> Product:
    left = torch.randn(rows, inner)
    right = torch.ops.mkldnn._reorder_linear_weight(torch.randn(columns, inner), rows)
    return lambda: torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], "")


def fewest_seconds(product: Product) -> float:
    seconds: list[float] = []
    while len(seconds) < 2 or sum(seconds) < SECONDS_A_SIZE:
        began = time.perf_counter()
        product()
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def best_rate(library: Callable[[int, int, int], Product]) -> float:
    return max(2 * math.prod(size) / fewest_seconds(library(*size)) for size in SIZES)


def main() -> None:
    for _ in sys.stdin:
        print(json.dumps({"MKL": best_rate(mkl), "oneDNN": best_rate(onednn)}), flush=True)


if __name__ == "__main__":
    main()
