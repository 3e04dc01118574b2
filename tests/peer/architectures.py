"""Rewrites tests/data/architectures: a tiny random model of each, and transformers' numbers for it.

Run it with `tools/env/run.sh peer python tests/peer/architectures.py`.
"""

import json
import shutil
from pathlib import Path

import torch
import transformers
from safetensors.torch import load_file, save_file

from rows import read_jsonl

DATA = Path(__file__).resolve().parents[1] / "data"
FIXTURES = DATA / "architectures"
ROWS = DATA / "losses" / "rows.jsonl"

COMMON = {"vocab_size": 37, "bos_token_id": 1, "eos_token_id": 2}
DECODER = COMMON | {
    "hidden_size": 16,
    "intermediate_size": 11,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}
GPT2 = COMMON | {"n_embd": 12, "n_layer": 2, "n_head": 4, "n_positions": 41, "n_inner": 11}
CONFIGS = {
    "llama": transformers.LlamaConfig(**DECODER),
    "mistral": transformers.MistralConfig(**DECODER, sliding_window=None, head_dim=6),
    "qwen2": transformers.Qwen2Config(**DECODER, tie_word_embeddings=True),
    "qwen3": transformers.Qwen3Config(**DECODER, head_dim=6, attention_bias=True),
    "gpt2": transformers.GPT2Config(**GPT2),
    "gpt2_untied": transformers.GPT2Config(
        **GPT2, tie_word_embeddings=False, activation_function="gelu"
    ),
}


def random_model(config):
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    generator = torch.Generator().manual_seed(0)
    for name, parameter in model.named_parameters():
        is_scale = parameter.dim() == 1 and name.endswith("weight")
        torch.nn.init.normal_(parameter, float(is_scale), 0.3, generator)
    return model


def loss_and_norm(model, rows):
    tokens = sum(len(row["response_ids"]) for row in rows)
    total = 0.0
    for row in rows:
        prompt, response = row["prompt_ids"], row["response_ids"]
        labels = torch.tensor([[-100] * len(prompt) + response])
        ids = torch.tensor([prompt + response])
        loss = model(ids, labels=labels, num_items_in_batch=tokens).loss
        loss.backward()
        total += loss.item()
    gradient = torch.cat([each.grad.flatten() for each in model.parameters()])
    return {"loss": total, "grad_norm": gradient.double().norm().item()}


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
        model.save_pretrained(FIXTURES / name)
        (FIXTURES / name / "generation_config.json").unlink()
        expected = loss_and_norm(model, read_jsonl(ROWS))
        (FIXTURES / name / "expected.jsonl").write_text(json.dumps(expected) + "\n")
    respell_as_original_gpt2(FIXTURES / "gpt2" / "model.safetensors")


if __name__ == "__main__":
    main()
