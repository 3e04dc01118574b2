"""Rewrites tests/data/losses: tiny models, rows, and each loss as TRL or verl computes it.

Run it with `tools/env/run.sh peer python tests/peer/losses/make_expected.py`.
"""

import shutil
import tempfile
from pathlib import Path

import datasets
import torch
import transformers
from safetensors.torch import save_file

import inputs
import models
from case import Step
from cases import CASES

FIXTURES = Path(__file__).resolve().parents[2] / "data" / "losses"


def run(case):
    """Returns the case's line of cases.jsonl and its gradients."""
    model = models.load(FIXTURES, case.model)
    reference = models.load(FIXTURES, "reference").requires_grad_(False)
    rows = inputs.read_jsonl(FIXTURES / case.rows)
    with tempfile.TemporaryDirectory() as scratch:
        result = case.run(Step(case, rows, model, reference, Path(scratch)))
    gradients = {f"{case.name}/{name}": p.grad.float() for name, p in model.named_parameters()}
    for name, gradient in gradients.items():
        assert gradient.isfinite().all() and gradient.any(), name
    line = {
        "name": case.name,
        "peer": result.peer,
        "rows": case.rows,
        "model": case.model,
        "overrides": case.overrides(),
        "metrics": result.metrics,
    }
    return line, gradients


def main():
    torch.set_num_threads(1)  # The order of summation, and so the last digits, depend on it.
    datasets.disable_progress_bars()
    transformers.logging.disable_progress_bar()
    if FIXTURES.exists():
        shutil.rmtree(FIXTURES)
    FIXTURES.mkdir(parents=True)
    models.write(FIXTURES)
    inputs.write(FIXTURES, models.load(FIXTURES, "policy"), models.load(FIXTURES, "reference"))
    lines, gradients = [], {}
    for case in CASES:
        line, its_gradients = run(case)
        lines.append(line)
        gradients |= its_gradients
        print(f"{case.name}: loss {line['metrics']['loss']:.6f}")
    inputs.write_jsonl(FIXTURES / "cases.jsonl", lines)
    save_file(gradients, FIXTURES / "gradients.safetensors")


if __name__ == "__main__":
    main()
