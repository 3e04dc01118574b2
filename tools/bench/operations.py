"""Counts the fewest floating-point operations in which a Llama decoder can take a step."""

from collections.abc import Mapping, Sequence
from typing import Any

from example import Example


def forward_operations(config: Mapping[str, Any], example: Example) -> int:
    """Matmuls only. The last layer needs every key and value, but only the scoring queries."""
    width, heads = config["hidden_size"], config["num_attention_heads"]
    head_dim = config.get("head_dim") or width // heads
    query_width = heads * head_dim
    key_width = (config.get("num_key_value_heads") or heads) * head_dim

    def layer(tokens: int, queries: int, attended_pairs: int) -> int:
        keys_and_values = tokens * 2 * width * key_width
        query_output_and_mlp = queries * width * (2 * query_width + 3 * config["intermediate_size"])
        attention = attended_pairs * 2 * query_width
        return int(2 * (keys_and_values + query_output_and_mlp + attention))

    prompt, tokens = len(example.prompt), example.fewest_tokens()
    # The prompt's last token predicts the first of every response.
    scoring = tokens - prompt + 1
    inputs = [len(response) - 1 for response in example.responses]
    response_pairs = sum(count * prompt + causal_pairs(count) for count in inputs)

    whole_layer = layer(tokens, tokens, causal_pairs(prompt) + response_pairs)
    last_layer = layer(tokens, scoring, prompt + response_pairs)
    head = 2 * scoring * width * config["vocab_size"]
    return int((config["num_hidden_layers"] - 1) * whole_layer + last_layer + head)


def causal_pairs(tokens: int) -> int:
    return tokens * (tokens + 1) // 2


def step_operations(config: Mapping[str, Any], step: Sequence[Example], passes: int) -> int:
    return passes * sum(forward_operations(config, each) for each in step)
