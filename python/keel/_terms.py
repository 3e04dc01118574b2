"""What a loss returns: terms to minimise and metrics to report."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, get_args

if TYPE_CHECKING:
    from torch import Tensor

TIE = 1e-9
"""Compare a margin with this and not with 0, because a difference below it is only rounding."""

Per = Literal["token", "sequence", "example"]
Average = Literal["tokens", "sequence_means", "sequence_sums", "constant_length"]


@dataclass(frozen=True)
class Values:
    """One value for each token, sequence or example."""

    per: Per
    value: Tensor
    weight: Tensor | None = None
    average: Average = "tokens"
    length: float = 1

    def weighted_by(self, weights: Tensor) -> Values:
        """Returns these values with `weights`, which must not be negative."""
        return replace(self, weight=weights)


def per_token(value: Tensor, average: Average = "tokens", length: float | None = None) -> Values:
    """Declares one value for each token. `length` is the divisor for "constant_length"."""
    if average not in get_args(Average):
        raise ValueError(f"average is {average!r}, and must be one of {get_args(Average)}")
    if (length is not None and length > 0) != (average == "constant_length"):
        raise ValueError('give a length above 0 with average="constant_length", and only with that')
    return Values("token", value, average=average, length=length or 1)


def per_sequence(value: Tensor) -> Values:
    """Declares one value for each sequence, which is a prompt with one response."""
    return Values("sequence", value)


def per_example(value: Tensor) -> Values:
    """Declares one value for each example, which is a prompt with all of its responses."""
    return Values("example", value)


class Terms:
    """The output of a loss. Each name must be unique, and becomes a key of the log."""

    def __init__(self) -> None:
        self._terms: list[tuple[str, str, Values, float]] = []

    def minimize(self, name: str, values: Values, coefficient: float = 1) -> None:
        """Adds the weighted mean over the global batch to the loss, times `coefficient`."""
        self._add("minimize", name, values, coefficient)

    def report(self, name: str, values: Values) -> None:
        """Logs the weighted mean, which does not affect training."""
        self._add("mean", name, values)

    def report_sum(self, name: str, values: Values) -> None:
        """Logs the weighted sum."""
        self._add("sum", name, values)

    def report_min(self, name: str, values: Values) -> None:
        """Logs the least of the values whose weight is not 0."""
        self._add("min", name, values)

    def report_max(self, name: str, values: Values) -> None:
        """Logs the largest of the values whose weight is not 0."""
        self._add("max", name, values)

    def _add(self, role: str, name: str, values: Values, coefficient: float = 1) -> None:
        import torch

        if not isinstance(values, Values):
            raise TypeError(
                f"the term {name!r} needs keel.per_token, keel.per_sequence or keel.per_example "
                "around its tensor"
            )
        if not torch.is_tensor(values.value) or not isinstance(values.weight, torch.Tensor | None):
            raise TypeError(f"the values and weights of the term {name!r} must be tensors")
        if not isinstance(coefficient, int | float):
            raise TypeError(f"the coefficient of the term {name!r} must be a plain number")
        self._terms.append((role, str(name), values, coefficient))
