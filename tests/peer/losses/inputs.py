"""Ragged rows of token ids: single responses, pairs and groups of rollouts."""

import json
import math
import random

import torch

from batch import Batch
from models import PAD_ID, VOCABULARY

SEED = 3  # One with which every case takes all its branches, as the cases assert.
ROWS = 5
GROUP = 4
TIED_GROUP = 2
LOG_RATIO_SPREAD = 0.8
# Every clip bound is a multiple of KINK_STEP, and no ratio lies within KINK_DISTANCE of one.
KINK_STEP = 0.05
KINK_DISTANCE = 0.002


def write(folder, policy, reference):
    rng = random.Random(SEED)
    write_jsonl(folder / "rows.jsonl", [weighted_row(rng, policy) for _ in range(ROWS)])
    write_jsonl(folder / "pairs.jsonl", [pair(rng) for _ in range(ROWS)])
    groups = [group(rng, policy, tied=i == TIED_GROUP) for i in range(ROWS)]
    write_jsonl(folder / "rollouts.jsonl", groups)
    write_jsonl(folder / "sampled_elsewhere.jsonl", [with_sampler(rng, each) for each in groups])
    write_jsonl(folder / "labelled.jsonl", labelled_rows(rng, policy, reference))
    write_jsonl(folder / "many_pairs.jsonl", [pair(rng) for _ in range(3 * ROWS)])


def with_sampler(rng, row):
    sampler = [
        [round(min(each + rng.gauss(0, 0.3), 0), 4) for each in response]
        for response in row["old_log_probs"]
    ]
    return row | {"sampler_log_probs": sampler}


def labelled_rows(rng, policy, reference):
    """Draws rows until KTO's baseline is well above 0, where it is clamped."""
    while True:
        rows = [
            {"prompt_ids": ids(rng, 5), "response_ids": ids(rng, 8), "label": i % 3 != 1}
            for i in range(ROWS + 2)
        ]
        own = Batch.of(rows, "response_ids")
        batch = Batch(own.prompts, own.responses[-1:] + own.responses[:-1])
        log_ratio = (batch.log_probs(policy) - batch.log_probs(reference)) * batch.response_mask()
        if log_ratio.sum(-1).mean() > 0.4:
            return rows


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def ids(rng, longest, shortest=1):
    return [rng.randrange(PAD_ID + 1, VOCABULARY) for _ in range(rng.randint(shortest, longest))]


def weighted_row(rng, policy):
    """Some tokens are the policy's favourite, so that the accuracy is not 0."""
    prompt, response = ids(rng, 5), ids(rng, 10, shortest=3)
    for i in range(len(response)):
        top = int(policy(torch.tensor([prompt + response[:i]])).logits[0, -1].argmax())
        if top != PAD_ID and rng.random() < 0.4:
            response[i] = top
    return {
        "prompt_ids": prompt,
        "response_ids": response,
        "token_weights": [rng.choice((0.0, 0.5, 1.0, 2.25)) for _ in response],
        "row_weight": rng.randint(1, 24) / 8,
    }


def pair(rng):
    return {
        "prompt_ids": ids(rng, 5),
        "chosen_ids": ids(rng, 6),
        "rejected_ids": ids(rng, 6),
        "margin": rng.randint(1, 12) / 8,
    }


def group(rng, policy, tied):
    prompt, responses = ids(rng, 5), [ids(rng, 8) for _ in range(GROUP)]
    return {
        "prompt_ids": prompt,
        "responses_ids": responses,
        "rewards": [0.75 if tied else rng.randint(-8, 16) / 8 for _ in responses],
        "advantages": [[round(rng.gauss(0, 1), 2) for _ in response] for response in responses],
        "old_log_probs": [old_log_probs(rng, policy, prompt, response) for response in responses],
    }


def old_log_probs(rng, policy, prompt, response):
    now = Batch([prompt], [response]).log_probs(policy)[0].detach()
    while True:
        noise = [rng.gauss(0, LOG_RATIO_SPREAD) for _ in response]
        old = [round(float(value) - each, 4) for value, each in zip(now, noise, strict=True)]
        log_ratio = now - now.new_tensor(old)
        ratios = [*log_ratio.exp().tolist(), float(log_ratio.mean().exp())]
        if max(old) < 0 and all(abs(math.remainder(r, KINK_STEP)) > KINK_DISTANCE for r in ratios):
            return old
