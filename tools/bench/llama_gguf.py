"""Writes a Llama model as a float32 GGUF file, without a tokenizer."""

import argparse
from pathlib import Path

import gguf
import torch
from transformers import AutoModelForCausalLM, logging


def interleave_halves(weight: torch.Tensor, head_size: int) -> torch.Tensor:
    """RoPE pairs a head's row i with i + head_size / 2 in transformers, but neighbours in GGUF."""
    return weight.unflatten(0, (-1, 2, head_size // 2)).transpose(1, 2).flatten(0, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()

    logging.disable_progress_bar()
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
    config = model.config
    if config.model_type != "llama" or config.rope_parameters["rope_type"] != "default":
        parser.error(f"{args.model} is not a Llama model with unscaled RoPE")
    writer = gguf.GGUFWriter(args.output, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    # A tied head is not listed, and llama.cpp then uses the embedding.
    for name, weight in model.requires_grad_(False).named_parameters():
        if "q_proj" in name or "k_proj" in name:
            weight = interleave_halves(weight, config.head_dim)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
