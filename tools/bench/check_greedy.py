"""Compares Keel's greedy responses to GSM8K questions with transformers', in float32.

Exits 1 if any token differs.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import torch
from transformers import AutoTokenizer, PreTrainedModel

from arguments import positive
from compare import model_folder, thread_count
from generate import first_rows
from jobs import GENERATE, Sampling
from process import RunError
from runner import Runner
from tokens import read_chats
from transformers_worker import load_model


def greedy(model: PreTrainedModel, prompt: list[int], limit: int) -> list[tuple[int, float]]:
    """Each token of the response, and its log-probability."""
    ids = torch.tensor([prompt])
    output = model.generate(
        ids,
        attention_mask=torch.ones_like(ids),
        do_sample=False,
        max_new_tokens=limit,
        output_logits=True,
        return_dict_in_generate=True,
    )
    steps = zip(output.sequences[0, len(prompt) :].tolist(), output.logits, strict=True)
    return [(token, float(logits[0].double().log_softmax(0)[token])) for token, logits in steps]


def compare(runner: Runner, max_tokens: int) -> bool:
    """Prints how far the two agree. A response's tokens count up to its first difference."""
    job, model = runner.job, load_model(str(runner.model))
    tokenizer = AutoTokenizer.from_pretrained(runner.model)
    chats = read_chats(runner.data / job.file, job.prompt_key, job.examples_a_step)
    prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True)["input_ids"]
    keel = runner.generate_with_keel()
    if keel.prompts() != prompts:
        sys.exit("Keel's prompt ids differ from transformers'.")
    equal, tokens, gaps = 0, 0, []
    for number, (prompt, row) in enumerate(zip(prompts, keel.rows, strict=True), start=1):
        (ids,), (log_probs,) = row["responses_ids"], row["old_log_probs"]
        expected = greedy(model, prompt, max_tokens)
        tokens += len(expected)
        for ours, log_prob, (theirs, their_log_prob) in zip(ids, log_probs, expected, strict=False):
            if ours != theirs:
                break
            gaps.append(abs(log_prob - their_log_prob))
        if ids == (their_ids := [token for token, _ in expected]):
            equal += 1
        else:
            print(f"Row {number} differs.\n  Keel:         {ids}\n  transformers: {their_ids}")
    print(f"Equal: {equal} of {len(prompts)} responses, {len(gaps):,} of {tokens:,} tokens.")
    print(f"Largest log-probability gap: {max(gaps, default=float('nan')):.1e}")
    return equal == len(prompts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("overrides", nargs="*", metavar="KEY=VALUE", help="for Keel")
    add("--keel", type=Path, default="build/bin/keel", help="the binary (%(default)s)")
    add("--data", type=Path, default="data/gsm8k", help="the GSM8K folder (%(default)s)")
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a hub id or a folder")
    add("--rows", type=positive, default=8, help="how many questions (%(default)s)")
    add("--max-tokens", type=positive, default=96, help="of a response (%(default)s)")
    args = parser.parse_args()
    for path in (args.keel, args.data / GENERATE.file):
        if not path.is_file():
            parser.error(f"{path} is missing")

    job = replace(
        GENERATE,
        examples_a_step=args.rows,
        keel_overrides=tuple(args.overrides),
        sampling=Sampling(responses=1, max_tokens=args.max_tokens, temperature=0.0),
    )
    model = model_folder(args.model)
    runner = Runner(job, args.keel.resolve(), model, args.data, thread_count(), trl_options={})
    try:
        with first_rows(runner) as runner:
            sys.exit(0 if compare(runner, args.max_tokens) else 1)
    except RunError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
