"""A tiny config of each family that Keel loads, by the name of its folder in the tests' data.

Every window, cap and length switch is small enough to matter on rows of about ten tokens.
"""

import transformers as hf

COMMON = {"vocab_size": 37, "bos_token_id": 1, "eos_token_id": 2}
DECODER = COMMON | {
    "hidden_size": 16,
    "intermediate_size": 11,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}
GPT2 = COMMON | {"n_embd": 12, "n_layer": 2, "n_head": 4, "n_positions": 41, "n_inner": 11}
# The rows have this token as an input.
PADDED = DECODER | {"pad_token_id": 31}
MIXED = {"sliding_window": 3, "layer_types": ["sliding_attention", "full_attention"]}
GEMMA = PADDED | MIXED | {"head_dim": 6, "query_pre_attn_scalar": 3}
EXPERTS = {"num_experts_per_tok": 2, "router_aux_loss_coef": 0.3}


def yarn(**more):
    table = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}
    return {"max_position_embeddings": 256, "rope_scaling": table | more}


def longrope(pairs, original):
    return {
        "max_position_embeddings": 64,
        "original_max_position_embeddings": original,
        "rope_scaling": {
            "rope_type": "longrope",
            "short_factor": [1.0 + 0.25 * i for i in range(pairs)],
            "long_factor": [2.0 + 1.5 * i for i in range(pairs)],
        },
    }


def gemma3_text():
    return GEMMA | {"rope_theta": 500.0, "rope_scaling": {"rope_type": "linear", "factor": 8.0}}


def mixtral():
    return hf.MixtralConfig(**DECODER, **EXPERTS, num_local_experts=4, sliding_window=4)


CONFIGS = {
    "llama": hf.LlamaConfig(**DECODER),
    "mistral": hf.MistralConfig(**DECODER, sliding_window=None, head_dim=6),
    "mistral_window": hf.MistralConfig(**PADDED, sliding_window=4),
    "qwen2": hf.Qwen2Config(**DECODER, tie_word_embeddings=True),
    "qwen2_window": hf.Qwen2Config(
        **DECODER, use_sliding_window=True, sliding_window=2, max_window_layers=1
    ),
    "qwen3": hf.Qwen3Config(**DECODER, head_dim=6, attention_bias=True),
    "qwen3_yarn": hf.Qwen3Config(**DECODER, head_dim=8, rope_theta=30.0, **yarn()),
    "gpt2": hf.GPT2Config(**GPT2),
    "gpt2_untied": hf.GPT2Config(**GPT2, tie_word_embeddings=False, activation_function="gelu"),
    "smollm3": hf.SmolLM3Config(
        **PADDED, no_rope_layer_interval=2, use_sliding_window=True, sliding_window=5
    ),
    "granite": hf.GraniteConfig(
        **PADDED,
        embedding_multiplier=3.0,
        attention_multiplier=0.2,
        residual_multiplier=0.4,
        logits_scaling=1.7,
        mlp_bias=True,
    ),
    "olmo2": hf.Olmo2Config(**PADDED, attention_bias=True),
    "olmo3": hf.Olmo3Config(
        **PADDED, **MIXED, rope_theta=30.0, **yarn(beta_fast=4.0, mscale=1.0, mscale_all_dim=0.3)
    ),
    "phi3": hf.Phi3Config(**PADDED, sliding_window=6, **longrope(2, 9)),
    "phi4_mini": hf.Phi3Config(
        **PADDED | {"hidden_size": 32},
        partial_rotary_factor=0.75,
        tie_word_embeddings=True,
        **longrope(3, 10),
    ),
    "gemma2": hf.Gemma2Config(**GEMMA, attn_logit_softcapping=1.5, final_logit_softcapping=2.0),
    "gemma3_text": hf.Gemma3TextConfig(**gemma3_text()),
    "gemma3": hf.Gemma3Config(
        text_config=gemma3_text(),
        vision_config={
            "hidden_size": 4,
            "intermediate_size": 4,
            "num_hidden_layers": 1,
            "num_attention_heads": 1,
            "image_size": 4,
            "patch_size": 2,
            "vision_use_head": False,
        },
        mm_tokens_per_image=4,
    ),
    "qwen3_moe": hf.Qwen3MoeConfig(
        **DECODER | {"num_hidden_layers": 3},
        **EXPERTS,
        num_experts=5,
        moe_intermediate_size=5,
        norm_topk_prob=True,
        mlp_only_layers=[1],
    ),
    "mixtral": mixtral(),
    "mixtral_stacked": mixtral(),
    "olmoe": hf.OlmoeConfig(**PADDED, **EXPERTS, num_experts=4, clip_qkv=1.2),
}
