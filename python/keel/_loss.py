"""The base classes of losses, and the registry of those that this process has defined."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, get_args

from keel._options import Option, options_of
from keel._scores import BatchScores, SequenceScores, TokenScores
from keel._terms import Per, Terms

if TYPE_CHECKING:
    from torch import Tensor

Responses = Literal["one", "pair", "group"]
ScalarHead = Literal["none", "before_token", "after_token"]

# A class that is defined again, as when a notebook's cell runs again, replaces the earlier one.
DEFINED: dict[str, type[Loss]] = {}


def _check_choice(name: str, value: str, choices: object) -> None:
    if value not in get_args(choices):
        raise ValueError(f"{name} is {value!r}, and must be one of {get_args(choices)}")


@dataclass(frozen=True)
class Column:
    """Numbers that a loss reads from each row, such as weights.

    `per` is the finest granularity that a row may give, and a coarser value is repeated. Without a
    `default`, every row needs the key. A value outside [lowest, highest] is an error.
    """

    key: str
    per: Per = "example"
    default: float | None = None
    lowest: float = -math.inf
    highest: float = math.inf

    def __post_init__(self) -> None:
        _check_choice("per", self.per, Per)


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a loss needs beyond the scores of the model's own logits."""

    responses: Responses = "one"
    reference: bool = False
    old_policy: bool = False
    columns: Sequence[Column] = ()
    scalar_head: ScalarHead = "none"
    logit_values: int = 0
    """The number of tensors that the loss's `from_logits` returns."""
    teacher: bool = False
    """Whether `from_logits` also gets the frozen model's logits."""
    mismatched: bool = False

    def __post_init__(self) -> None:
        _check_choice("responses", self.responses, Responses)
        _check_choice("scalar_head", self.scalar_head, ScalarHead)
        if not all(isinstance(column, Column) for column in self.columns):
            raise TypeError("each of columns must be a keel.Column")


@dataclass(frozen=True)
class Logits:
    """The logits of some scored tokens over the whole vocabulary. Do not modify them."""

    model: Tensor
    teacher: Tensor | None
    token_id: Tensor


class Loss:
    """The common base of losses. Derive from TokenLoss, SequenceLoss or BatchLoss.

    `name=` in the class statement is the name by which a config chooses the loss. Each annotated
    attribute with a default is an option in the config's [loss] section.
    """

    needs = Needs()
    """It may be a property, if it depends on the options."""
    stops_gradient = False
    """Set this if the loss detaches a score on purpose."""

    _name: ClassVar[str]
    _options: ClassVar[list[Option]]

    def __init_subclass__(cls, name: str | None = None, **others: Any) -> None:  # noqa: ANN401
        super().__init_subclass__(**others)
        if name is None:
            return
        if not issubclass(cls, TokenLoss | SequenceLoss | BatchLoss):
            raise TypeError("a loss must derive from TokenLoss, SequenceLoss or BatchLoss")
        cls._name = name
        cls._options = options_of(cls, Loss)
        DEFINED[name] = cls

    def check_options(self) -> None:
        """Override this to raise ValueError for options that the loss cannot use."""

    def from_logits(self, logits: Logits) -> Sequence[Tensor]:
        """Override this to compute `needs.logit_values` tensors with a value for each token."""
        return []


class TokenLoss(Loss):
    """A loss in which each token's value depends only on that token."""

    def compute(self, scores: TokenScores, out: Terms) -> None:
        raise NotImplementedError("the loss must define compute(self, scores, out)")


class SequenceLoss(Loss):
    """A loss in which a value may depend on a whole example, but not on other examples."""

    def compute(self, scores: SequenceScores, out: Terms) -> None:
        raise NotImplementedError("the loss must define compute(self, scores, out)")


class BatchLoss(Loss):
    """A loss in which values, and weights without a gradient, may depend on the whole batch."""

    def compute(self, scores: BatchScores, out: Terms) -> None:
        raise NotImplementedError("the loss must define compute(self, scores, out)")


def file_of(cls: type) -> Path | None:
    """Returns the file that defines a class, or None for a class of a notebook."""
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return Path(file).resolve() if file else None
