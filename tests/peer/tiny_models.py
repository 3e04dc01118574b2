"""Three random Llama models that between them cover the ways a model folder is written."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

VOCABULARY = 300
START, END = "<|start|>", "<|end|>"
START_ID, END_ID = 0, 1
# Large enough that attention is far from uniform, so that a wrong rotation shows in the loss.
WEIGHT_SPREAD = 0.15


def write_tied(folder: Path, text: Iterable[str]) -> None:
    """Grouped key heads and a tied head in float32, with a tokenizer trained on `text`."""
    model = random_llama(
        seed=1,
        hidden_size=48,
        intermediate_size=96,
        num_attention_heads=6,
        num_key_value_heads=2,
        tie_word_embeddings=True,
        rms_norm_eps=1e-5,
        rope_parameters={"rope_type": "default", "rope_theta": 1000.0},
    )
    model.save_pretrained(folder)
    train_tokenizer(text).save_pretrained(folder)


def write_untied(folder: Path) -> None:
    """Wide heads and Llama 3's rope scaling, in bfloat16 shards."""
    rope = {
        "rope_type": "llama3",
        "rope_theta": 5000.0,
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    }
    model = random_llama(
        seed=2,
        hidden_size=40,
        intermediate_size=72,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=16,
        rms_norm_eps=1e-3,
        rope_parameters=rope,
    )
    assert_three_bands(rope, model.config.head_dim)
    frequencies = rope_frequencies(model)
    model.to(torch.bfloat16).save_pretrained(folder, max_shard_size="50KB")
    respell_as_old(folder, rope_type_key="rope_type")
    assert rope_frequencies(LlamaForCausalLM.from_pretrained(folder)) == frequencies


def write_biased(folder: Path) -> None:
    """Biases everywhere and linear rope scaling, in float16."""
    model = random_llama(
        seed=3,
        hidden_size=32,
        intermediate_size=64,
        num_attention_heads=4,
        attention_bias=True,
        mlp_bias=True,
        rope_parameters={"rope_type": "linear", "rope_theta": 10000.0, "factor": 2.0},
    )
    frequencies = rope_frequencies(model)
    model.to(torch.float16).save_pretrained(folder)
    respell_as_old(folder, rope_type_key="type", omit=("num_key_value_heads", "head_dim"))
    assert rope_frequencies(LlamaForCausalLM.from_pretrained(folder)) == frequencies


def random_llama(seed: int, **architecture: object) -> LlamaForCausalLM:
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        num_hidden_layers=2,
        max_position_embeddings=512,
        bos_token_id=START_ID,
        eos_token_id=END_ID,
        **architecture,
    )
    model = LlamaForCausalLM(config)
    generator = torch.Generator().manual_seed(seed)
    for name, parameter in model.named_parameters():
        mean = 1.0 if name.endswith("norm.weight") else 0.0
        torch.nn.init.normal_(parameter, mean, WEIGHT_SPREAD, generator)
    return model


def train_tokenizer(text: Iterable[str]) -> PreTrainedTokenizerFast:
    """Byte-level BPE that puts a start token in front."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"{START} $A", special_tokens=[(START, START_ID)]
    )
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=[START, END],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(text, trainer)
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token=START, eos_token=END)


def respell_as_old(folder: Path, rope_type_key: str, omit: Iterable[str] = ()) -> None:
    """Rewrites config.json with the keys of transformers 4."""
    path = folder / "config.json"
    config = json.loads(path.read_text())
    scaling = config.pop("rope_parameters")
    scaling[rope_type_key] = scaling.pop("rope_type")
    config["rope_theta"] = scaling.pop("rope_theta")
    config["rope_scaling"] = scaling
    config["torch_dtype"] = config.pop("dtype")
    for key in ("transformers_version", *omit):
        del config[key]
    path.write_text(json.dumps(config, indent=2, sort_keys=True) + "\n")


def rope_frequencies(model: LlamaForCausalLM) -> list[float]:
    return [float(frequency) for frequency in model.model.rotary_emb.inv_freq]


def assert_three_bands(rope: dict[str, Any], head_dim: int) -> None:
    """Llama 3 keeps fast frequencies, divides slow ones and blends those between."""
    context = rope["original_max_position_embeddings"]
    turns = [
        context / (2 * math.pi * rope["rope_theta"] ** (i / head_dim))
        for i in range(0, head_dim, 2)
    ]
    bands = {(n > rope["low_freq_factor"]) + (n > rope["high_freq_factor"]) for n in turns}
    assert bands == {0, 1, 2}, bands
