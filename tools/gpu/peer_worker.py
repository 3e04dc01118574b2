"""The benchmark's other side: transformers in a plain PyTorch loop, which logs as Keel does."""

import argparse
import json
import resource
import time
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM

from jobs import CLIP_NORM, LEARNING_RATE


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--model", "--rows", "--run-dir"):
        parser.add_argument(name, type=Path, required=True)
    for name in ("--steps", "--global-batch", "--micro-batch"):
        parser.add_argument(name, type=int, required=True)
    parser.add_argument("--device", required=True)
    parser.add_argument("--compile", action="store_true")
    return parser.parse_args()


def peak_bytes(device: str) -> int:
    if device == "cuda":
        return int(torch.cuda.max_memory_allocated())
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def main() -> None:
    args = parse_arguments()
    rows = [json.loads(line)["response_ids"] for line in args.rows.read_text().splitlines()]
    batches = torch.tensor(rows, device=args.device).split(args.global_batch)[: args.steps]
    model = AutoModelForCausalLM.from_pretrained(
        args.model, dtype=torch.float32, attn_implementation="sdpa"
    )
    model.to(args.device).train()
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, weight_decay=0, fused=True)
    forward = torch.compile(model) if args.compile else model

    def share_of_loss(ids: torch.Tensor) -> torch.Tensor:
        inputs, targets = ids[:, :-1].contiguous(), ids[:, 1:].contiguous()
        with torch.autocast(args.device, torch.bfloat16):
            loss = forward(inputs, labels=targets, shift_labels=targets, use_cache=False).loss
        return loss * (len(ids) / args.global_batch)

    log = []
    for batch in batches:
        start = time.perf_counter()
        loss = torch.zeros((), device=args.device)
        for ids in batch.split(args.micro_batch):
            share = share_of_loss(ids)
            share.backward()
            loss += share.detach()
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), CLIP_NORM)
        optimizer.step()
        optimizer.zero_grad()
        step = {"loss": loss.item(), "grad_norm": norm.item()}  # These wait for the device.
        step["perf/step_seconds"] = time.perf_counter() - start
        step["perf/peak_memory_bytes"] = peak_bytes(args.device)
        log.append(f"{json.dumps(step)}\n")
    args.run_dir.mkdir()
    (args.run_dir / "metrics.jsonl").write_text("".join(log))


if __name__ == "__main__":
    main()
