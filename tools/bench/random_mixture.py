"""Writes a Qwen3-MoE model of 294M random weights, with another model's tokenizer."""

import argparse
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, Qwen3MoeConfig, logging

SIZES = {
    "hidden_size": 576,
    "num_hidden_layers": 12,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "num_experts": 32,
    "num_experts_per_tok": 4,
    "moe_intermediate_size": 384,
    "norm_topk_prob": True,
    "tie_word_embeddings": True,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the model whose tokenizer is copied")
    parser.add_argument("folder", type=Path)
    parser.add_argument("balance_coefficient", type=float)
    args = parser.parse_args()

    logging.disable_progress_bar()
    torch.manual_seed(0)
    config = Qwen3MoeConfig(
        vocab_size=AutoConfig.from_pretrained(args.source).vocab_size,
        router_aux_loss_coef=args.balance_coefficient,
        **SIZES,
    )
    AutoModelForCausalLM.from_config(config).save_pretrained(args.folder)
    AutoTokenizer.from_pretrained(args.source).save_pretrained(args.folder)


if __name__ == "__main__":
    main()
