"""Checks that PEFT and transformers compute from Keel's adapters and exports what Keel does.

Run it from the checkout's root, with `make test-peft`.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from peft import AutoPeftModelForCausalLM, AutoPeftModelForSequenceClassification
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification

DATA = Path("tests/data").resolve()
ROW = {"prompt_ids": [5, 9, 2], "response_ids": [7, 11, 3, 8]}
ROW |= {"chosen_ids": ROW["response_ids"], "rejected_ids": [4, 4, 6]}
TOLERANCE = 1e-4
# The grouped matmul of transformers refuses experts as narrow as these.
ANY_SIZE = {"experts_implementation": "eager"}
CASES = (
    ("peer/tied", "lora.rank=4"),
    ("peer/tied", "lora.rank=3 lora.rslora=true lora.modules_to_save=[lm_head] parallel.tp=2"),
    ("peer/tied", "lora.rank=2 lora.modules_to_save=[embed_tokens,norm] lora.targets=[layers.1.*]"),
    ("peer/tied", "lora.rank=4 loss.name=reward"),
    ("architectures/gpt2", "lora.rank=2 parallel.pp=2"),
    ("architectures/qwen3", "lora.rank=2 lora.targets=[k_proj,up_proj] loss.name=dpo"),
    ("architectures/phi4_mini", "lora.rank=2 parallel.tp=2"),
    ("architectures/qwen3_moe", "lora.rank=2 parallel.dp=2 parallel.ep=2"),
    ("architectures/mixtral", "lora.rank=2 lora.modules_to_save=[lm_head] parallel.tp=2"),
    ("adapters/lora_dpo", "loss.name=dpo"),
)


def keel(*arguments):
    command = [sys.argv[1], *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True).stdout


def logits(model, response):
    return model(input_ids=torch.tensor([ROW["prompt_ids"] + ROW[response]])).logits[0]


def loss(model, is_reward):
    if is_reward:
        margin = logits(model, "chosen_ids") - logits(model, "rejected_ids")
        return -torch.nn.functional.logsigmoid(margin).item()
    scoring = logits(model, "response_ids")[len(ROW["prompt_ids"]) - 1 : -1]
    return torch.nn.functional.cross_entropy(scoring, torch.tensor(ROW["response_ids"])).item()


def check(folder, base, overrides):
    config, run, merged = folder / "job.toml", folder / "run", folder / "merged"
    (folder / "rows.jsonl").write_text(json.dumps(ROW))
    config.write_text('data.train = "rows.jsonl"\ndata.eval = "rows.jsonl"\noptimizer.lr = 0.02')
    keel(
        "train",
        config,
        f"model.path={DATA / base}",
        f"run.dir={run}",
        "trainer.steps=3",
        *overrides.split(),
    )
    keel("export", run, merged)
    is_reward = "loss.name=reward" in overrides
    scored_by = "loss.name=" + ("reward" if is_reward else "cross_entropy")
    evaluated = keel("eval", config, f"model.path={run}", scored_by, "balance.coefficient=0")
    expected = json.loads(evaluated)["eval/loss"]

    if is_reward:
        adapted = AutoPeftModelForSequenceClassification.from_pretrained(
            run / "model", num_labels=1
        )
        whole = AutoModelForSequenceClassification.from_pretrained(merged)
    else:
        adapted = AutoPeftModelForCausalLM.from_pretrained(run / "model", **ANY_SIZE)
        whole = AutoModelForCausalLM.from_pretrained(merged, **ANY_SIZE)
    with_adapter = logits(adapted, "chosen_ids")
    with adapted.disable_adapter():
        change = (with_adapter - logits(adapted, "chosen_ids")).abs().max().item()
    gap = (with_adapter - logits(whole, "chosen_ids")).abs().max().item()
    loss_gap = abs(loss(adapted, is_reward) - expected)
    print(f"{base} {overrides}: PEFT's loss is off by {loss_gap:.1e}, merged logits by {gap:.1e}")
    assert change > 100 * TOLERANCE, "the adapter hardly changes the model"
    assert loss_gap < TOLERANCE and gap < TOLERANCE


def main():
    torch.set_grad_enabled(False)
    for base, overrides in CASES:
        with tempfile.TemporaryDirectory() as folder:
            check(Path(folder), base, overrides)


if __name__ == "__main__":
    main()
