"""Rewrites tests/data/adapters: PEFT adapters, and training curves from TRL and from PyTorch.

Run it from the checkout's root, with `tools/env/run.sh peer python tests/peer/adapters.py`.
"""

import json
import random
import shutil
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from unittest import mock

import datasets
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForCausalLM

import rows
import trl_run
from cases import GLOBAL_BATCH, STEPS, Case
from schedules import Schedule

# These are relative, because an adapter records the path of its base.
PEER = Path("tests/data/peer")
FIXTURES = Path("tests/data/adapters")
GPT2 = Path("tests/data/architectures/gpt2")

CONSTANT = Schedule("constant")
ADAPTERS = (
    (
        Case("lora_sft", "tied", "sft.jsonl", "cross_entropy", 0.01, CONSTANT),
        {"r": 4, "lora_alpha": 12, "target_modules": "all-linear"},
    ),
    (
        Case("lora_dpo", "tied", "pairs.jsonl", "dpo", 0.002, CONSTANT),
        {
            "r": 3,
            "lora_alpha": 5,
            "use_rslora": True,
            "target_modules": r".*\.(k_proj|v_proj|down_proj)",
            "modules_to_save": ["lm_head", "norm"],
        },
    ),
    (
        Case(
            "lora_gpt2",
            "../architectures/gpt2",
            "../adapters/ids.jsonl",
            "cross_entropy",
            0.01,
            CONSTANT,
        ),
        {
            "r": 2,
            "target_modules": ["c_attn", "c_proj"],
            "layers_to_transform": [1],
            "fan_in_fan_out": True,
        },
    ),
)

MUON_CONFIG = f"""\
# Written by tests/peer/adapters.py. PyTorch's metrics are in muon.expected.jsonl.

[run]
device = "cpu"
dtype = "float32"

[model]
path = "../peer/biased"

[data]
train = "../peer/ids.jsonl"
shuffle = false

[trainer]
steps = {STEPS}
global_batch = {GLOBAL_BATCH}
freeze = ["model.embed_tokens.*", "*.0.self_attn.*"]

[optimizer]
name = "muon"
lr = 0.02
weight_decay = 0.1

[[optimizer.groups]]
match = ["lm_head.*", "*.down_proj.*"]
lr_scale = 0.25
weight_decay = 2.0
"""


def load(base):
    without_dropout = {"attn_pdrop": 0, "embd_pdrop": 0, "resid_pdrop": 0} if base == GPT2 else {}
    return AutoModelForCausalLM.from_pretrained(str(base), dtype=torch.float32, **without_dropout)


def write_adapter_case(case, options):
    base, folder = (PEER / case.model).resolve().relative_to(Path.cwd()), FIXTURES / case.name
    torch.manual_seed(0)
    model = get_peft_model(load(base), LoraConfig(task_type="CAUSAL_LM", **options))
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter += 0.05 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    (folder / "README.md").unlink()

    steps = trl_run.train(
        case, PEER, PeftModel.from_pretrained(load(base), folder, is_trainable=True)
    )
    config = replace(case, model=case.name, rows=f"../peer/{case.rows}").keel_config()
    (FIXTURES / f"{case.name}.toml").write_text(config.replace("make_expected", "adapters"))
    rows.write_jsonl(FIXTURES / f"{case.name}.expected.jsonl", steps)


def muon_optimizers(model):
    optimizers = []
    for name, parameter in model.named_parameters():
        if fnmatch(name, "model.embed_tokens.*") or fnmatch(name, "*.0.self_attn.*"):
            parameter.requires_grad = False
            continue
        lr, decay = (0.005, 2.0) if "lm_head" in name or "down_proj" in name else (0.02, 0.1)
        options = {"lr": lr, "weight_decay": decay if parameter.ndim == 2 else 0}
        if name.endswith("_proj.weight"):
            optimizers.append(
                torch.optim.Muon([parameter], adjust_lr_fn="match_rms_adamw", **options)
            )
        else:
            optimizers.append(torch.optim.AdamW([parameter], **options))
    return optimizers


def summed_loss(model, row):
    ids = torch.tensor(row["prompt_ids"] + row["response_ids"])
    count = len(row["response_ids"])
    logits = model(ids[None]).logits[0, -count - 1 : -1]
    return torch.nn.functional.cross_entropy(logits, ids[-count:], reduction="sum")


def write_muon_case():
    model, data = load(PEER / "biased"), rows.read_jsonl(PEER / "ids.jsonl")
    optimizers, steps = muon_optimizers(model), []
    for step in range(STEPS):
        batch = data[step * GLOBAL_BATCH : (step + 1) * GLOBAL_BATCH]
        tokens = sum(len(row["response_ids"]) for row in batch)
        loss = sum(summed_loss(model, row) for row in batch) / tokens
        model.zero_grad()
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        # PyTorch orthogonalises in bfloat16, whose rounding would hide a small fault.
        with mock.patch.object(torch.Tensor, "bfloat16", torch.Tensor.clone):
            for optimizer in optimizers:
                optimizer.step()
        steps.append({"step": step + 1, "loss": loss.item(), "grad_norm": norm.item()})
    (FIXTURES / "muon.toml").write_text(MUON_CONFIG)
    rows.write_jsonl(FIXTURES / "muon.expected.jsonl", steps)


def main():
    torch.set_num_threads(1)  # The order of summation, and so the last digits, depend on it.
    datasets.disable_progress_bars()
    shutil.rmtree(FIXTURES, ignore_errors=True)
    FIXTURES.mkdir()
    vocabulary = json.loads((GPT2 / "config.json").read_text())["vocab_size"]
    rng = random.Random(0)
    ids = (rows.ids_row(rng, vocabulary) for _ in range(STEPS * GLOBAL_BATCH))
    # GPT-2 has only 41 positions.
    short = ({key: tokens[:20] for key, tokens in row.items()} for row in ids)
    rows.write_jsonl(FIXTURES / "ids.jsonl", short)
    for case, options in ADAPTERS:
        write_adapter_case(case, options)
    write_muon_case()


if __name__ == "__main__":
    main()
