"""Samples for a file's prompts with transformers, in one batch, and prints as Keel would."""

import argparse
import json
import time
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig, PreTrainedModel

from example import Example
from generation import print_generation
from jobs import Sampling
from tokens import read_chats


def load_model(path: str) -> PreTrainedModel:
    """Of the model's own generation settings, only the end token is kept."""
    model = AutoModelForCausalLM.from_pretrained(path, dtype=torch.float32)
    end = model.config.eos_token_id
    model.generation_config = GenerationConfig(eos_token_id=end, pad_token_id=end)
    return model


def until_end(ids: list[int], end: int) -> list[int]:
    return ids[: ids.index(end) + 1] if end in ids else ids


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("rows", type=Path)
    parser.add_argument("prompt_key")
    parser.add_argument("sampling", type=json.loads, help="Keel's [sample] section, as JSON")
    args = parser.parse_args()

    sampling, model = Sampling(**args.sampling), load_model(args.model)
    tokenizer = AutoTokenizer.from_pretrained(args.model, padding_side="left")
    chats = read_chats(args.rows, args.prompt_key, limit=None)
    prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True)["input_ids"]
    batch = tokenizer.pad({"input_ids": prompts}, return_tensors="pt")
    torch.manual_seed(0)
    began = time.perf_counter()
    with torch.inference_mode():
        ids = model.generate(
            **batch,
            do_sample=True,
            temperature=sampling.temperature,
            top_k=0,  # The default is 50.
            top_p=1.0,
            num_return_sequences=sampling.responses,
            max_new_tokens=sampling.max_tokens,
        )
    seconds = time.perf_counter() - began
    groups = ids[:, batch["input_ids"].shape[1] :].unflatten(0, (len(prompts), -1)).tolist()
    examples = [
        Example(prompt, [until_end(each, model.config.eos_token_id) for each in group])
        for prompt, group in zip(prompts, groups, strict=True)
    ]
    print_generation(examples, seconds)


if __name__ == "__main__":
    main()
