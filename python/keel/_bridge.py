"""The Python side of a loss that Keel's engine runs. Only the native module calls this."""

from __future__ import annotations

import hashlib
import importlib.util
import inspect
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keel._loss import DEFINED, BatchLoss, Logits, Loss, Needs, SequenceLoss, file_of
from keel._scores import BatchScores, SequenceScores, TokenScores
from keel._terms import Terms, Values

if TYPE_CHECKING:
    from torch import Tensor

_loaded: set[Path] = set()
_printed: set[str] = set()
_registered: set[tuple[str, Path | None]] = set()


def load_plugin(file: str) -> list[Definition]:
    """Imports the file, unless that is done, and returns the losses that this has defined."""
    path = Path(file).resolve()
    if path in _loaded:
        return []
    source, before = path.read_bytes(), dict(DEFINED)
    # The file's own name could be that of another module.
    name = f"keel_plugin_{len(_loaded)}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))
    # A cached .pyc could be stale, if the file was saved twice within a second.
    exec(compile(source, path, "exec"), vars(module))
    _loaded.add(path)
    if shipped := getattr(module, "__keel_loss__", None):
        return [Definition(*shipped)]
    named = [cls for cls in DEFINED.values() if any(cls is each for each in vars(module).values())]
    losses = {*named, *(cls for key, cls in DEFINED.items() if before.get(key) is not cls)}
    if not losses:
        raise ValueError('it defines no loss, as `class Mine(keel.TokenLoss, name="mine")` would')
    # If one plugin imports another, that file runs twice.
    new = {(cls._name, file_of(cls)): cls for cls in losses}
    digest = hashlib.sha256(source).hexdigest()[:32]
    definitions = [Definition(cls, digest) for key, cls in new.items() if key not in _registered]
    _registered.update(new)
    return definitions


def describe(error: BaseException) -> str:
    """Prints the traceback, once for all ranks of this process, and returns a line about it."""
    here = Path(__file__).parent
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if Path(frame.filename).parent != here]
    text = "".join(report.format())
    if text not in _printed:
        _printed.add(text)
        print(text, end="", file=sys.stderr, flush=True)
    place = [f" ({Path(frame.filename).name}:{frame.lineno})" for frame in report.stack[:1]]
    return f"{type(error).__name__}: {error}" + "".join(place)


class Definition:
    """A class of loss, as Keel's registry needs it."""

    def __init__(self, cls: type[Loss], digest: str) -> None:
        self._cls = cls
        self.name = cls._name
        self.summary = inspect.cleandoc(cls.__doc__ or "").partition("\n")[0]
        self.options = cls._options
        self.digest = digest
        self.scope = "token"
        if issubclass(cls, SequenceLoss | BatchLoss):
            self.scope = "batch" if issubclass(cls, BatchLoss) else "sequence"

    def make(self, options: dict[str, object]) -> Instance:
        loss = self._cls()
        vars(loss).update(options)
        loss.check_options()
        return Instance(loss, self.scope)


class Instance:
    """A loss with its options."""

    def __init__(self, loss: Any, scope: str) -> None:  # noqa: ANN401
        self._loss = loss
        self._scores = {"token": TokenScores, "sequence": SequenceScores, "batch": BatchScores}[
            scope
        ]
        self.needs = loss.needs
        self.stops_gradient = bool(loss.stops_gradient)
        if not isinstance(self.needs, Needs):
            raise TypeError("needs must be a keel.Needs, or a property that returns one")

    def compute(self, call: object) -> list[tuple[str, str, Values, float]]:
        out = Terms()
        if self._loss.compute(self._scores(call), out) is not None:
            raise TypeError("compute must return nothing, and give its terms to out.minimize")
        return out._terms

    def from_logits(self, model: Tensor, teacher: Tensor | None, token_id: Tensor) -> list[Tensor]:
        import torch

        values = self._loss.from_logits(Logits(model, teacher, token_id))
        if not isinstance(values, list | tuple) or not all(map(torch.is_tensor, values)):
            raise TypeError("from_logits must return a list of tensors")
        return list(values)
