"""Rewrites tests/data/architectures: a tiny random model of each, and transformers' numbers for it.

Run it with `tools/env/run.sh peer python tests/peer/architectures.py`.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import torch
import transformers
from safetensors.torch import load_file, save_file

from family_configs import CONFIGS
from rows import read_jsonl, write_jsonl

DATA = Path(__file__).resolve().parents[1] / "data"
FIXTURES = DATA / "architectures"
ROWS = DATA / "losses" / "rows.jsonl"

PAIRS = DATA / "losses" / "pairs.jsonl"
DPO_BETA = 0.1


def random_model(config):
    # Only eager attention has Gemma 2's soft cap.
    model = transformers.AutoModelForCausalLM.from_config(
        config, attn_implementation="eager", experts_implementation="eager"
    ).eval()
    generator = torch.Generator().manual_seed(0)
    for name, parameter in model.named_parameters():
        # Gemma's norms add the 1 themselves.
        is_scale = (
            parameter.dim() == 1 and name.endswith("weight") and "gemma" not in config.model_type
        )
        torch.nn.init.normal_(parameter, float(is_scale), 0.3, generator)
    return model


class Batch:
    """Runs each sequence by itself, and takes the balance loss over all of them together."""

    def __init__(self, model):
        self.model = model
        self.has_experts = hasattr(model.config, "router_aux_loss_coef")
        self.router_logits = []
        model.zero_grad()

    def log_prob(self, prompt, response):
        options = {"output_router_logits": True} if self.has_experts else {}
        output = self.model(input_ids=torch.tensor([prompt + response]), **options)
        if self.has_experts:
            self.router_logits.append(output.router_logits)
        scoring = output.logits[0, len(prompt) - 1 : -1]
        return -torch.nn.functional.cross_entropy(scoring, torch.tensor(response), reduction="sum")

    def backward(self, loss):
        """Returns the numbers that Keel should log."""
        logged = self.routing() if self.has_experts else {}
        if self.has_experts:
            loss = loss + self.model.config.router_aux_loss_coef * logged["balance"]
        loss.backward()
        gradients = [each.grad for each in self.model.parameters() if each.grad is not None]
        norm = torch.cat([each.flatten() for each in gradients]).double().norm()
        return {
            key: value.item() for key, value in (logged | {"loss": loss, "grad_norm": norm}).items()
        }

    def routing(self):
        layers = tuple(torch.cat(each) for each in zip(*self.router_logits, strict=True))
        experts, active = layers[0].size(1), self.model.config.num_experts_per_tok
        balance = sys.modules[type(self.model).__module__].load_balancing_loss_func
        counts = torch.stack(
            [each.topk(active).indices.flatten().bincount(minlength=experts) for each in layers]
        ).double()
        return {
            "balance": balance(layers, experts, active),
            "per_layer_balance": torch.stack(
                [balance((each,), experts, active) for each in layers]
            ).mean(),
            "expert_load_max": counts.max() / counts.mean(),
            "expert_load_min": counts.min() / counts.mean(),
            "idle_experts": (counts == 0).sum(),
        }


def sft(model):
    batch, rows = Batch(model), read_jsonl(ROWS)
    total = sum(batch.log_prob(row["prompt_ids"], row["response_ids"]) for row in rows)
    return batch.backward(-total / sum(len(row["response_ids"]) for row in rows))


def first_dpo_step(model):
    """The reference is the model itself. Keel shares each pair's prompt."""
    batch, losses = Batch(model), []
    for row in read_jsonl(PAIRS):
        chosen, rejected = (
            batch.log_prob(row["prompt_ids"], row[key]) for key in ("chosen_ids", "rejected_ids")
        )
        margin = chosen - rejected
        losses.append(-torch.nn.functional.logsigmoid(DPO_BETA * (margin - margin.detach())))
    return batch.backward(torch.stack(losses).mean())


def save_gradients(model, path):
    """Names them as the weight files name the parameters. This overwrites the model's weights."""
    for each in model.parameters():
        each.data = torch.zeros_like(each) if each.grad is None else each.grad
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        stored = load_file(Path(folder, "model.safetensors"))
    of_images = ("vision_tower.", "multi_modal_projector.")
    save_file(
        {
            name.removeprefix("language_model."): value
            for name, value in stored.items()
            if not name.startswith(of_images)
        },
        path,
    )


def respell_as_original_gpt2(path):
    """The published files have no prefix, and hold each layer's causal mask."""
    tensors = {name.removeprefix("transformer."): value for name, value in load_file(path).items()}
    tensors["h.0.attn.bias"] = torch.ones(1, 1, 2, 2).tril()
    save_file(tensors, path, {"format": "pt"})


def main():
    torch.set_num_threads(1)
    transformers.logging.disable_progress_bar()
    shutil.rmtree(FIXTURES, ignore_errors=True)
    for name, config in CONFIGS.items():
        model = random_model(config)
        folder = FIXTURES / name
        model.save_pretrained(folder, save_original_format=not name.endswith("_stacked"))
        (folder / "generation_config.json").unlink()
        of_dpo = first_dpo_step(model)
        narrow = sft(random_model(config).bfloat16())
        of_sft = sft(model) | {"bfloat16_grad_norm": narrow["grad_norm"]}
        write_jsonl(folder / "expected.jsonl", [of_sft, of_dpo])
        save_gradients(model, folder / "gradients.safetensors")
    respell_as_original_gpt2(FIXTURES / "gpt2" / "model.safetensors")


if __name__ == "__main__":
    main()
