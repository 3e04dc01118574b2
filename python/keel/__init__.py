"""Keel from Python: write losses, and train, evaluate, sample and verify.

Importing this loads neither PyTorch nor Keel's library. Each job runs in a process of its own.
"""

from typing import TYPE_CHECKING

from keel._errors import InputError, KeelError, RunError
from keel._loss import BatchLoss, Column, Logits, Loss, Needs, SequenceLoss, TokenLoss
from keel._scores import BatchScores, SequenceScores, TokenScores
from keel._terms import TIE, Terms, Values, per_example, per_sequence, per_token

if TYPE_CHECKING:
    from keel._jobs import check_loss, evaluate, generate, train, verify
else:
    # These import hashlib, and with it the system's libcrypto. In a job's own process, the
    # package's copy of that library must load first.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'keel' has no attribute {name!r}")
        from keel import _jobs

        return getattr(_jobs, name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "TIE",
    "BatchLoss",
    "BatchScores",
    "Column",
    "InputError",
    "KeelError",
    "Logits",
    "Loss",
    "Needs",
    "RunError",
    "SequenceLoss",
    "SequenceScores",
    "Terms",
    "TokenLoss",
    "TokenScores",
    "Values",
    "check_loss",
    "evaluate",
    "generate",
    "per_example",
    "per_sequence",
    "per_token",
    "train",
    "verify",
]
