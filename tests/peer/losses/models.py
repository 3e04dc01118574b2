"""A tiny policy, its reference and a reward model."""

import torch
from transformers import LlamaConfig, LlamaForCausalLM, LlamaForSequenceClassification

VOCABULARY = 37
PAD_ID = 0  # In no row, so that a reward is read at the response's last token.
WEIGHT_SPREAD = 0.4
REFERENCE_NOISE = 0.08


def write(folder):
    generator = torch.Generator().manual_seed(0)
    model = randomised(LlamaForCausalLM(config()), generator)
    model.save_pretrained(folder / "policy")
    for parameter in model.parameters():
        parameter.data += REFERENCE_NOISE * torch.randn(parameter.shape, generator=generator)
    model.save_pretrained(folder / "reference")
    model = randomised(LlamaForSequenceClassification(config(num_labels=1)), generator)
    model.save_pretrained(folder / "reward_model")
    for path in folder.glob("*/generation_config.json"):
        path.unlink()


def load(folder, name):
    kind = LlamaForSequenceClassification if name == "reward_model" else LlamaForCausalLM
    return kind.from_pretrained(folder / name, dtype=torch.float64)


def config(**extra):
    return LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=8,
        intermediate_size=12,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=64,
        pad_token_id=PAD_ID,
        **extra,
    )


def randomised(model, generator):
    for name, parameter in model.named_parameters():
        mean, spread = (1.0, 0.1) if name.endswith("norm.weight") else (0.0, WEIGHT_SPREAD)
        torch.nn.init.normal_(parameter, mean, spread, generator)
    return model
