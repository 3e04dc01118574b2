"""Carries losses from the process that defined them, such as a notebook's, to a job's ranks."""

import base64
import contextlib
import hashlib
import io
import linecache
import marshal
import os
import pickle
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType

import cloudpickle

from keel._loss import Loss, Needs


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps the file name and the source of the code that it pickles, for tracebacks."""

    def reducer_override(self, obj: object) -> object:
        if not isinstance(obj, CodeType):
            return super().reducer_override(obj)
        return _restore_code, (marshal.dumps(obj), linecache.getlines(obj.co_filename))


def _restore_code(dumped: bytes, lines: list[str]) -> CodeType:
    code: CodeType = marshal.loads(dumped)
    linecache.cache[code.co_filename] = (0, None, lines, code.co_filename)
    return code


def write_plugin(cls: type[Loss]) -> Path:
    """Returns a plugin file that defines `cls`. It is in Keel's cache, so a run can name it."""
    encoded = base64.b64encode(_pickled(cls))
    text = (
        "# A loss that Keel pickled.\n"
        "from keel._shipping import unpickled\n\n"
        f"__keel_loss__ = unpickled({encoded!r}), {_digest_of_code(cls)!r}\n"
    ).encode()
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "keel" / "losses"
    folder = folder.resolve() / _hashed(cls._name.encode())
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as partial:
        partial.write(text)
    return Path(partial.name).replace(folder / f"{_hashed(text)}.py")


def is_shipped_as(plugin: Path, shipped: Path) -> bool:
    """Whether `plugin` is a version of the same loss as `shipped`, a result of write_plugin."""
    return plugin.parent == shipped.parent


def unpickled(encoded: bytes) -> object:
    return pickle.loads(base64.b64decode(encoded))


def _pickled(cls: type[Loss]) -> bytes:
    """Pickles the code that is in memory, even if the class could be imported from its module."""
    module, pickled = sys.modules.get(cls.__module__), io.BytesIO()
    with contextlib.ExitStack() as undo:
        if module and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            undo.callback(cloudpickle.unregister_pickle_by_value, module)
        _Pickler(pickled).dump(cls)
    return pickled.getvalue()


def _hashed(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _digest_of_code(cls: type[Loss]) -> str:
    """Hashes the class's bytecode and constants. A pickle would differ for each new kernel."""
    parts = [
        part
        for base in cls.__mro__
        if not base.__module__.startswith("keel.")
        for name, member in sorted(vars(base).items())
        if not name.startswith("__") or callable(member)
        for part in _parts_of(member)
    ]
    return _hashed("\0".join(parts).encode())


def _parts_of(thing: object) -> Iterator[str]:
    if isinstance(thing, CodeType):
        yield repr((thing.co_name, thing.co_code, thing.co_names))
        yield from _parts_of(thing.co_consts)
    elif isinstance(thing, tuple):
        for each in thing:
            yield from _parts_of(each)
    elif isinstance(thing, frozenset):
        yield from sorted(map(repr, thing))
    elif isinstance(thing, int | float | str | Needs):
        yield repr(thing)
    elif isinstance(thing, FunctionType | property | staticmethod | classmethod):
        for name in ("__code__", "__defaults__", "__wrapped__", "fget"):
            yield from _parts_of(getattr(thing, name, None))
