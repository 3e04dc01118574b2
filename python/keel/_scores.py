"""What a loss reads. These classes mirror those of framework/training/objective/loss.h."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor


def _place_of_call() -> str:
    """Returns where the loss called a pooling method. Keel checks that all passes make the same."""
    frame = sys._getframe(2)
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"


class TokenScores:
    """The input of a TokenLoss. Each tensor has a value for each scored token, and is a copy.

    Scores are float64, and Keel computes only those that the loss reads.
    """

    def __init__(self, call: Any) -> None:  # noqa: ANN401
        self._call = call

    @property
    def log_prob(self) -> Tensor:
        """The token's log-probability under the model."""
        return self._call.log_prob()

    @property
    def entropy(self) -> Tensor:
        """The entropy of the distribution that predicts the token."""
        return self._call.entropy()

    @property
    def log_sum_exp(self) -> Tensor:
        """The log-sum-exp of the logits that predict the token."""
        return self._call.log_sum_exp()

    @property
    def mean_logit(self) -> Tensor:
        """The mean of the logits that predict the token."""
        return self._call.mean_logit()

    @property
    def top_is_right(self) -> Tensor:
        """1 where the token has the largest logit, and 0 elsewhere."""
        return self._call.top_is_right()

    @property
    def scalar(self) -> Tensor:
        """The output of the scalar head. It requires `Needs.scalar_head`."""
        return self._call.scalar()

    @property
    def reference_log_prob(self) -> Tensor:
        """The log-probability under the frozen reference model. It requires `Needs.reference`."""
        return self._call.reference_log_prob()

    @property
    def old_log_prob(self) -> Tensor:
        """The log-probability under the old policy. It requires `Needs.old_policy`."""
        return self._call.old_log_prob()

    @property
    def advantage(self) -> Tensor:
        """The advantage that the trainer gave the token. It requires groups of responses."""
        return self._call.advantage()

    @property
    def token_id(self) -> Tensor:
        """The token's id, as int64."""
        return self._call.token_id()

    @property
    def position(self) -> Tensor:
        """The token's index from the start of the prompt, as int64."""
        return self._call.position()

    @property
    def sequence_length(self) -> Tensor:
        """The number of tokens in the prompt and the response, as int64."""
        return self._call.sequence_length()

    @property
    def response_index(self) -> Tensor:
        """The token's index among the scored tokens of its response, as int64."""
        return self._call.response_index()

    @property
    def response_length(self) -> Tensor:
        """The number of scored tokens in the token's response, as int64."""
        return self._call.response_length()

    def from_logits(self, index: int = 0) -> Tensor:
        """Returns one of the tensors that the loss's own `from_logits` gave."""
        return self._call.from_logits(index)

    def column(self, key: str) -> Tensor:
        """Returns numbers from the rows. `Needs.columns` must list the key."""
        return self._call.column(key)


class SequenceScores(TokenScores):
    """The input of a SequenceLoss. This rank may hold only some of the tokens, or none.

    `sum`, `mean`, `last` and `gather` pool over all ranks that hold a sequence's tokens.
    """

    @property
    def length(self) -> Tensor:
        """The number of scored tokens in each sequence. [sequences]"""
        return self._call.length()

    def sum(self, per_token: Tensor) -> Tensor:
        """Returns each sequence's sum. [tokens] -> [sequences]"""
        return self._call.sum(per_token, _place_of_call())

    def mean(self, per_token: Tensor) -> Tensor:
        """Returns each sequence's mean. [tokens] -> [sequences]"""
        return self._call.mean(per_token, _place_of_call())

    def last(self, per_token: Tensor) -> Tensor:
        """Returns each sequence's last value. [tokens] -> [sequences]"""
        return self._call.last(per_token, _place_of_call())

    def gather(self, per_token: Tensor) -> list[Tensor]:
        """Returns all of each sequence's values in order. [tokens] -> a tensor for each sequence"""
        return self._call.gather(per_token, _place_of_call())

    def scatter(self, sequences: list[Tensor]) -> Tensor:
        """The inverse of `gather`: returns the values at this rank's tokens."""
        return self._call.scatter(sequences)

    def spread(self, per_sequence: Tensor) -> Tensor:
        """Repeats each sequence's value for its tokens. [sequences] -> [tokens]"""
        return self._call.spread(per_sequence)

    def sequence_column(self, key: str) -> Tensor:
        """Returns a number from the rows for each sequence."""
        return self._call.sequence_column(key)

    def example_column(self, key: str) -> Tensor:
        """Returns a number from the rows for each example."""
        return self._call.example_column(key)

    def chosen(self, per_sequence: Tensor) -> Tensor:
        """Returns the value of each pair's chosen response. [sequences] -> [examples]"""
        return self._call.chosen(per_sequence)

    def rejected(self, per_sequence: Tensor) -> Tensor:
        """Returns the value of each pair's rejected response. [sequences] -> [examples]"""
        return self._call.rejected(per_sequence)

    def groups(self, per_sequence: Tensor) -> list[Tensor]:
        """Splits the values by example. [sequences] -> a tensor for each example"""
        return self._call.groups(per_sequence)

    def from_pairs(self, chosen: Tensor, rejected: Tensor) -> Tensor:
        """The inverse of `chosen` and `rejected`. Two of [examples] -> [sequences]"""
        return self._call.from_pairs(chosen, rejected)

    def from_examples(self, per_example: Tensor) -> Tensor:
        """Repeats each example's value for its responses. [examples] -> [sequences]"""
        return self._call.from_examples(per_example)


class BatchScores(SequenceScores):
    """The input of a BatchLoss: all tokens of the global batch, in its order, on the CPU."""

    @property
    def mismatched_log_ratio(self) -> Tensor:
        """For each prompt, the sum of log(model / reference) over the previous example's response.

        It has no gradient, and requires `Needs.mismatched`. [examples]
        """
        return self._call.mismatched_log_ratio()
