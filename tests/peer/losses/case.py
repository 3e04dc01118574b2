"""One loss with its options, and what a peer computes for it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Case:
    name: str
    run: Callable[["Step"], "Result"]
    rows: str
    loss: dict[str, object]  # Keel's options.
    trainer: dict[str, object] = field(default_factory=dict)
    model: str = "policy"

    def overrides(self):
        sections = {"loss": self.loss, "trainer": self.trainer}
        return [
            f"{section}.{key}={str(value).lower()}"
            for section, options in sections.items()
            for key, value in options.items()
        ]


@dataclass(frozen=True)
class Step:
    """What a peer is given. It leaves the gradients in `model`."""

    case: Case
    rows: list[dict]
    model: object
    reference: object
    scratch: Path


@dataclass(frozen=True)
class Result:
    peer: str
    metrics: dict[str, float]  # Under Keel's names.


def finish(peer, loss, **metrics):
    loss.backward()
    return Result(peer, {"loss": loss.item(), **{k: float(v) for k, v in metrics.items()}})


def assert_mixed(taken, what):
    assert taken.any() and not taken.all(), f"{what} holds for all or for none"
