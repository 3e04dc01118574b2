"""Trains one case with TRL's own trainers."""

import tempfile
from pathlib import Path
from typing import Any

import huggingface_hub.constants
from datasets import Dataset
from transformers import AutoTokenizer, PreTrainedTokenizerBase, PrinterCallback
from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

from cases import BETAS, DPO_BETA, EPS, GLOBAL_BATCH, STEPS, Case
from rows import read_jsonl

huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True  # TRL reports each trainer it builds.

Row = dict[str, Any]

UNSCORED = -100
KEEL_NAMES = {
    "step": "step",
    "loss": "loss",
    "grad_norm": "grad_norm",
    "learning_rate": "lr",
    "rewards/accuracies": "accuracy",
    "rewards/margins": "margin",
    "rewards/chosen": "chosen_reward",
    "rewards/rejected": "rejected_reward",
}


def train(case: Case, folder: Path, model=None) -> list[dict[str, float]]:
    """Returns each step's metrics under Keel's names. `model` replaces the case's own."""
    # TRL wants a tokenizer even for rows of ids, to pad with.
    tokenizer = AutoTokenizer.from_pretrained(folder / "tied")
    make_trainer = dpo_trainer if case.loss == "dpo" else sft_trainer
    with tempfile.TemporaryDirectory() as scratch:
        common = settings(case, scratch) | ({"model_init_kwargs": None} if model else {})
        trainer = make_trainer(
            model or str(folder / case.model), tokenizer, read_jsonl(folder / case.rows), common
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    return [
        {ours: logged[theirs] for theirs, ours in KEEL_NAMES.items() if theirs in logged}
        for logged in trainer.state.log_history
        if "loss" in logged
    ]


def settings(case: Case, output_dir: str) -> dict[str, object]:
    scheduler, scheduler_arguments = case.schedule.in_transformers()
    return {
        # By default TRL computes in bfloat16, recomputes activations, truncates and shuffles.
        "model_init_kwargs": {"dtype": "float32"},
        "bf16": False,
        "activation_checkpointing": False,
        "max_length": None,
        "train_sampling_strategy": "sequential",
        "use_cpu": True,
        "max_steps": STEPS,
        "per_device_train_batch_size": GLOBAL_BATCH,
        "learning_rate": case.lr,
        "lr_scheduler_type": scheduler,
        "lr_scheduler_kwargs": scheduler_arguments,
        "warmup_steps": case.schedule.warmup_steps,
        "adam_beta1": BETAS[0],
        "adam_beta2": BETAS[1],
        "adam_epsilon": EPS,
        "weight_decay": case.weight_decay,
        "max_grad_norm": case.clip_norm,
        "output_dir": output_dir,
        "save_strategy": "no",
        "logging_steps": 1,
        "disable_tqdm": True,
    }


def sft_trainer(
    model, tokenizer: PreTrainedTokenizerBase, rows: list[Row], common: dict[str, object]
) -> SFTTrainer:
    if "prompt_ids" in rows[0]:
        ids = [(row["prompt_ids"], row["response_ids"]) for row in rows]
        given = [
            {"input_ids": p + r, "completion_mask": [0] * len(p) + [1] * len(r)} for p, r in ids
        ]
    else:
        ids = [
            (tokenizer.encode(row["prompt"]), response_ids(tokenizer, row["response"]))
            for row in rows
        ]
        given = [{"prompt": row["prompt"], "completion": row["response"]} for row in rows]
    trainer = SFTTrainer(
        model,
        args=SFTConfig(loss_type="nll", completion_only_loss=True, **common),
        train_dataset=Dataset.from_list(given),
        processing_class=tokenizer,
    )
    for (prompt, response), seen in zip(ids, trainer.train_dataset, strict=True):
        assert seen["input_ids"] == prompt + response
        assert seen["labels"] == [UNSCORED] * len(prompt) + response
    return trainer


def dpo_trainer(
    model, tokenizer: PreTrainedTokenizerBase, rows: list[Row], common: dict[str, object]
) -> DPOTrainer:
    trainer = DPOTrainer(
        model,
        args=DPOConfig(loss_type="sigmoid", beta=DPO_BETA, **common),
        train_dataset=Dataset.from_list(rows),
        processing_class=tokenizer,
    )
    for row, seen in zip(rows, trainer.train_dataset, strict=True):
        assert seen["prompt_ids"] == tokenizer.encode(row["prompt"])
        assert seen["chosen_ids"] == response_ids(tokenizer, row["chosen"])
        assert seen["rejected_ids"] == response_ids(tokenizer, row["rejected"])
    return trainer


def response_ids(tokenizer: PreTrainedTokenizerBase, text: str) -> list[int]:
    """As Keel tokenises a response: apart from its prompt, and with one end token."""
    return [*tokenizer.encode(text, add_special_tokens=False), tokenizer.eos_token_id]
