"""Calls a user's reward function. Keel runs this script with FILE.py:NAME as its argument.

Standard input is a socket. Each request on it is a line of JSON, with `seconds` and `arguments`,
which are null for a request that only imports the function. Each reply is JSON and then a zero
byte, with either `values` or `error`. Rows arrive as data, and nothing in them is ever run.
"""

from __future__ import annotations

import asyncio
import faulthandler
import functools
import importlib
import importlib.util
import inspect
import json
import math
import os
import socket
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any


class ContractError(Exception):
    """The function is missing, or returned the wrong thing. A traceback would add nothing."""


@functools.cache
def load(target: str) -> Callable[..., Any]:
    place, _, name = target.rpartition(":")
    path = Path(place)
    sys.path.insert(0, str(path.parent))
    if path.suffix == ".py":
        spec = importlib.util.spec_from_file_location(path.stem, path)
        if not path.is_file() or spec is None or spec.loader is None:
            raise ContractError(f"there is no file {path}")
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(path.stem, module)
        spec.loader.exec_module(module)
    else:
        module = importlib.import_module(path.name)
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise ContractError(f"{path.name} has no function {name}")
    return function


@functools.cache
def event_loop() -> asyncio.AbstractEventLoop:
    """All calls share one loop, since a client that the function keeps is bound to it."""
    return asyncio.new_event_loop()


def call(function: Callable[..., Any], arguments: dict[str, Any]) -> object:
    parameters = inspect.signature(function).parameters
    if all(each.kind != each.VAR_KEYWORD for each in parameters.values()):
        arguments = {key: value for key, value in arguments.items() if key in parameters}
    result = function(**arguments)
    return event_loop().run_until_complete(result) if inspect.isawaitable(result) else result


def as_values(result: object) -> list[float | None]:
    """Takes a list, a tuple, an array or a tensor. As in TRL, NaN means the same as None."""
    if hasattr(result, "tolist"):
        result = result.tolist()
    if not isinstance(result, (list, tuple)):
        raise ContractError(f"it returned {result!r:.80}, and not a list")
    values: list[float | None] = []
    for each in result:
        if each is not None and (not hasattr(each, "__float__") or math.isinf(each)):
            raise ContractError(f"it returned {each!r:.80}, which is not a finite number or None")
        values.append(None if each is None or math.isnan(each) else float(each))
    return values


def answer(arguments: dict[str, Any] | None) -> dict[str, Any]:
    try:
        function = load(sys.argv[1])
        return {"values": [] if arguments is None else as_values(call(function, arguments))}
    except ContractError as error:
        return {"error": str(error)}
    except (Exception, SystemExit) as error:
        summary = f"{type(error).__name__}: {error}".partition("\n")[0]
        return {"error": f"{summary}\n{traceback.format_exc()}"}


def main() -> None:
    # The function and its children must not read from the socket, so it leaves standard input.
    channel = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    faulthandler.enable(channel.fileno())
    for line in channel.makefile("rb"):
        request = json.loads(line)
        faulthandler.dump_traceback_later(request["seconds"], exit=True, file=channel.fileno())
        reply = answer(request["arguments"])
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.flush()
        channel.sendall(json.dumps(reply, ensure_ascii=False).encode(errors="replace") + b"\0")


if __name__ == "__main__":
    main()
