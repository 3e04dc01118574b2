"""Ragged rows as the padded tensors that the peers take."""

from dataclasses import dataclass

import torch
from torch.nn.utils.rnn import pad_sequence

from models import PAD_ID

UNSCORED = -100


def padded(rows, value=0, dtype=torch.float64, side="right"):
    tensors = [torch.as_tensor(row, dtype=dtype) for row in rows]
    return pad_sequence(tensors, batch_first=True, padding_value=value, padding_side=side)


def padded_ids(rows, side="right"):
    return padded(rows, PAD_ID, torch.long, side)


@dataclass(frozen=True)
class Batch:
    prompts: list[list[int]]
    responses: list[list[int]]

    @classmethod
    def of(cls, rows, key):
        return cls([row["prompt_ids"] for row in rows], [row[key] for row in rows])

    @classmethod
    def of_groups(cls, rows):
        prompts = [row["prompt_ids"] for row in rows for _ in row["responses_ids"]]
        return cls(prompts, flattened(rows, "responses_ids"))

    def sequences(self):
        return [p + r for p, r in zip(self.prompts, self.responses, strict=True)]

    def response_mask(self):
        return padded_ids(self.responses) != PAD_ID

    def labelled(self):
        """A model's inputs, with labels that mask the prompts."""
        ids = padded_ids(self.sequences())
        labels = ids.masked_fill(ids == PAD_ID, UNSCORED)
        for row, prompt in zip(labels, self.prompts, strict=True):
            row[: len(prompt)] = UNSCORED
        return {"input_ids": ids, "attention_mask": (ids != PAD_ID).long(), "labels": labels}

    def logits(self, model):
        """The logits that predict each response token, padded on the right."""
        logits = model(padded_ids(self.sequences())).logits
        rows = zip(logits, self.prompts, self.responses, strict=True)
        return padded(row[len(p) - 1 :][: len(r)] for row, p, r in rows)

    def log_probs(self, model):
        targets = padded_ids(self.responses).unsqueeze(-1)
        return self.logits(model).log_softmax(-1).gather(-1, targets).squeeze(-1)


def flattened(groups, key):
    return [each for group in groups for each in group[key]]
