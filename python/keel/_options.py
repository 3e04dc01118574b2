"""Reads a loss's options from the annotations of its class."""

import inspect
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, get_args, get_origin

Value = bool | int | float | str
# The keys of a loss's table that Keel reads itself.
RESERVED = ("name", "coefficient", "on")


@dataclass(frozen=True)
class Option:
    key: str
    default: Value  # Its type is the option's type.
    help: str = ""
    choices: tuple[str, ...] = ()  # The default comes first.


def options_of(cls: type, base: type) -> list[Option]:
    """Returns an option for each public annotated attribute that `base` does not have."""
    hints: dict[str, object] = {}
    for each in reversed(cls.__mro__):
        if each not in base.__mro__:
            hints |= inspect.get_annotations(each, eval_str=True)
    return [
        _option(cls, key, hint)
        for key, hint in hints.items()
        if not key.startswith("_") and not hasattr(base, key) and get_origin(hint) is not ClassVar
    ]


def _option(cls: type, key: str, hint: object) -> Option:
    place = f"the option {cls.__name__}.{key}"
    if key in RESERVED:
        raise TypeError(f"{place} needs another name, because Keel reads that key itself")
    if not hasattr(cls, key):
        raise TypeError(f"{place} needs a default")
    default, text = getattr(cls, key), ""
    if get_origin(hint) is Annotated:
        hint, text = get_args(hint)[0], str(get_args(hint)[1])
    if get_origin(hint) is Literal and isinstance(default, str) and default in get_args(hint):
        return Option(key, default, text, tuple(dict.fromkeys((default, *get_args(hint)))))
    if hint is float and type(default) is int:
        default = float(default)
    if hint not in get_args(Value) or type(default) is not hint:
        raise TypeError(
            f"{place} must be a bool, an int, a float, a str or a Literal of strings, "
            "with a default of that type"
        )
    return Option(key, default, text)
