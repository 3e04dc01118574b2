"""Prints transformers' float32 cross-entropy, averaged over the response tokens of a file."""

import argparse
import math
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel

from arguments import positive
from example import Example
from tokens import read_examples

TOLERANCE = 1e-4


def token_losses(model: PreTrainedModel, example: Example) -> list[float]:
    (response,) = example.responses
    ids = torch.tensor(example.prompt + response)
    with torch.inference_mode():
        logits = model(ids[None], use_cache=False).logits[0]
    # In float32, the sum over a large vocabulary drops its smallest terms.
    losses = torch.nn.functional.cross_entropy(logits[:-1].double(), ids[1:], reduction="none")
    return [float(loss) for loss in losses[-len(response) :]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a model folder or a hub id")
    parser.add_argument("data", type=Path, help="a JSONL file")
    parser.add_argument("--prompt-key", default="prompt")
    parser.add_argument("--response-key", default="response")
    parser.add_argument("--rows", type=positive, help="use only the first ROWS rows")
    parser.add_argument(
        "--expect", type=float, help=f"exit 1 unless within a relative {TOLERANCE} of this"
    )
    args = parser.parse_args()
    if not args.data.is_file():
        parser.error(f"{args.data} is missing")

    tokenizer = AutoTokenizer.from_pretrained(args.model)
    examples = read_examples(args.data, tokenizer, args.prompt_key, [args.response_key], args.rows)
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
    losses = [loss for example in examples for loss in token_losses(model, example)]
    mean = math.fsum(losses) / len(losses)
    print(mean)
    if args.expect is not None and not math.isclose(mean, args.expect, rel_tol=TOLERANCE):
        sys.exit(f"Expected {args.expect}, which is {abs(mean - args.expect):.2e} away.")


if __name__ == "__main__":
    main()
