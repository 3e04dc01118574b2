"""Trains one benchmark job with TRL, and writes each step's loss and time as Keel would."""

import argparse
import json
import os
import time
from pathlib import Path

from datasets import Dataset
from peft import LoraConfig
from transformers import AutoTokenizer, PreTrainedTokenizerBase, TrainerCallback
from trl import DPOConfig, DPOTrainer, GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from arguments import positive
from example import Example, in_steps
from jobs import CLIP_NORM, DPO_BETA, JOBS, LEARNING_RATE, Job
from reward import variety
from tokens import read_chats, read_examples


class StepTimer(TrainerCallback):
    def __init__(self) -> None:
        self.seconds: list[float] = []
        self._began = 0.0

    def on_step_begin(self, *_: object, **__: object) -> None:
        self._began = time.perf_counter()

    def on_step_end(self, *_: object, **__: object) -> None:
        self.seconds.append(time.perf_counter() - self._began)


class TokenisedDpoTrainer(DPOTrainer):
    """DPOTrainer accepts only text, and tokenises a prompt and its response as one string."""

    def _prepare_dataset(self, dataset: Dataset, *_: object) -> Dataset:
        return dataset


def sft_trainer(
    model: str,
    tokenizer: PreTrainedTokenizerBase,
    examples: list[Example],
    common: dict[str, object],
    lora_rank: int,
) -> SFTTrainer:
    rows = [
        {
            "input_ids": each.prompt + each.responses[0],
            "completion_mask": [0] * len(each.prompt) + [1] * len(each.responses[0]),
        }
        for each in examples
    ]
    config = SFTConfig(completion_only_loss=True, **common)
    lora = {"r": lora_rank, "lora_alpha": 2 * lora_rank, "target_modules": "all-linear"}
    return SFTTrainer(
        model,
        args=config,
        train_dataset=Dataset.from_list(rows),
        processing_class=tokenizer,
        peft_config=LoraConfig(task_type="CAUSAL_LM", **lora) if lora_rank else None,
    )


def dpo_trainer(
    model: str,
    tokenizer: PreTrainedTokenizerBase,
    examples: list[Example],
    common: dict[str, object],
) -> DPOTrainer:
    rows = [
        {
            "prompt_ids": each.prompt,
            "chosen_ids": each.responses[0],
            "rejected_ids": each.responses[1],
        }
        for each in examples
    ]
    # Precomputing would move the reference model's pass out of the timed steps.
    config = DPOConfig(beta=DPO_BETA, precompute_ref_log_probs=False, **common)
    return TokenisedDpoTrainer(
        model, args=config, train_dataset=Dataset.from_list(rows), processing_class=tokenizer
    )


def grpo_trainer(
    model: str, job: Job, chats: list[list[dict[str, str]]], common: dict[str, object]
) -> GRPOTrainer:
    assert job.sampling
    options = {
        "num_generations": job.sampling.responses,
        "max_completion_length": job.sampling.max_tokens,
        "temperature": job.sampling.temperature,
        "top_k": 0,
        "top_p": 1.0,
        "beta": 0.0,
        "num_iterations": 1,
        "shuffle_dataset": False,
        **common,
    }
    del options["max_length"]  # GRPO has no such option.
    config = GRPOConfig(**options)
    rows = Dataset.from_dict({"prompt": chats})
    return GRPOTrainer(model, reward_funcs=variety, args=config, train_dataset=rows)


def sort_within_steps(job: Job, examples: list[Example]) -> list[Example]:
    """Keeps each step's examples, but puts like lengths together so that TRL pads less."""
    steps = in_steps(examples, job.examples_a_step)
    return [each for step in steps for each in sorted(step, key=Example.longest_sequence)]


def settings(job: Job, steps: int, micro_batch: int, run_dir: Path) -> dict[str, object]:
    # In GRPO, TRL's batch sizes count responses.
    batch = job.examples_a_step * (job.sampling.responses if job.sampling else 1)
    return {
        # By default TRL computes in bfloat16, recomputes activations, truncates and shuffles.
        "model_init_kwargs": {"dtype": "float32", "attn_implementation": "sdpa"},
        "bf16": False,
        "activation_checkpointing": False,
        "max_length": None,
        "train_sampling_strategy": "sequential",
        "use_cpu": True,
        "max_steps": steps,
        "per_device_train_batch_size": micro_batch,
        "gradient_accumulation_steps": batch // micro_batch,
        "optim": "adamw_torch_fused",
        "learning_rate": LEARNING_RATE,
        "lr_scheduler_type": "constant",
        "max_grad_norm": CLIP_NORM,
        "output_dir": str(run_dir),
        "save_strategy": "no",
        "logging_steps": 1,
        "logging_nan_inf_filter": False,
        "disable_tqdm": True,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("--model", required=True)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--steps", type=positive, required=True)
    parser.add_argument("--micro-batch", type=positive, required=True)
    parser.add_argument("--run-dir", type=Path, required=True)
    parser.add_argument("--options", type=json.loads, default={}, help="TRL settings, as JSON")
    args = parser.parse_args()

    # Rows differ in length, and torch.compile would otherwise compile again after the warm-up.
    os.environ["ACCELERATE_DYNAMO_USE_DYNAMIC"] = "true"
    job = JOBS[args.job]
    rows, limit = args.data / job.file, args.steps * job.examples_a_step
    common = settings(job, args.steps, args.micro_batch, args.run_dir) | args.options
    if job.sampling:
        trainer = grpo_trainer(args.model, job, read_chats(rows, job.prompt_key, limit), common)
    else:
        tokenizer = AutoTokenizer.from_pretrained(args.model)
        keys = list(job.response_keys.values())
        examples = read_examples(rows, tokenizer, job.prompt_key, keys, limit)
        inputs = (args.model, tokenizer, sort_within_steps(job, examples), common)
        trainer = (
            dpo_trainer(*inputs) if job.has_reference() else sft_trainer(*inputs, job.lora_rank)
        )
    timer = StepTimer()
    trainer.add_callback(timer)
    trainer.train()

    steps = [logged for logged in trainer.state.log_history if "loss" in logged]
    with (args.run_dir / "metrics.jsonl").open("w") as file:
        for logged, seconds in zip(steps, timer.seconds, strict=True):
            metrics = {"loss": logged["loss"], "perf/step_seconds": seconds}
            if job.sampling:
                metrics["response_length"] = logged["completions/mean_length"]
            print(json.dumps(metrics), file=file)


if __name__ == "__main__":
    main()
