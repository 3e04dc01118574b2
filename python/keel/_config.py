"""Turns a config, given as a path or a dict, into the arguments of the `keel` command."""

import json
import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keel._errors import InputError
from keel._loss import DEFINED, file_of
from keel._shipping import is_shipped_as, write_plugin

Config = str | os.PathLike[str] | Mapping[str, Any]
Overrides = Mapping[str, Any]


@dataclass(frozen=True)
class JobConfig:
    """A config file with overrides. A dict becomes the overrides of an empty file."""

    file: Path
    overrides: dict[str, Any]
    stored: dict[str, Any]  # What the file says, by dotted key.

    @classmethod
    def of(cls, config: Config, overrides: Overrides | None, scratch: Path) -> "JobConfig":
        changes = dict(flattened(overrides or {}))
        is_dict = isinstance(config, Mapping)
        given = dict(flattened(config)) if isinstance(config, Mapping) else _read(Path(config))
        # The command could only merge two lists of tables, such as optimizer.groups, by position.
        for key in _lists_of_tables(overrides or {}):
            if not is_dict and any(each.startswith(f"{key}.") for each in given):
                raise InputError(
                    f"the config file has {key}; change it by keys such as {key}.0.KEY"
                )
            given = {name: value for name, value in given.items() if not name.startswith(f"{key}.")}
        if not isinstance(config, Mapping):
            return cls(Path(config), changes, given)
        empty = scratch / "job.toml"
        empty.touch()
        return cls(empty, given | changes, {})

    def run_folder(self) -> Path:
        return Path((self.stored | self.overrides).get("run.dir") or Path("runs", self.file.stem))

    def arguments(self) -> list[str]:
        """Adds a plugin for each loss that the config names and that this process has defined."""
        changes, settings = dict(self.overrides), self.stored | self.overrides
        names = {
            settings.get(f"loss.{each}.name", each) for each in _listed(settings.get("loss.name"))
        }
        folder = Path() if "plugins" in changes else self.file.parent
        plugins = [(folder / each).resolve() for each in _listed(settings.get("plugins"))]
        # A loss that this process has imported from one of the config's plugins comes from there.
        shipped = [
            write_plugin(cls)
            for name, cls in DEFINED.items()
            if name in names and file_of(cls) not in plugins
        ]
        if shipped:
            plugins = [
                old for old in plugins if not any(is_shipped_as(old, new) for new in shipped)
            ]
            changes["plugins"] = [*plugins, *shipped]
        return [str(self.file.absolute()), *as_arguments(changes)]


def _read(path: Path) -> dict[str, Any]:
    """Reads a config file. Of a run folder or a checkpoint, it reads only the run's plugins."""
    if path.is_dir():
        files = (each / "config.toml" for each in (path, *path.resolve().parents[:2]))
        return next(
            ({"plugins": _read(each).get("plugins")} for each in files if each.is_file()), {}
        )
    try:
        return dict(flattened(tomllib.loads(path.read_text(encoding="utf-8-sig"))))
    except (OSError, ValueError):
        return {}  # The command says what is wrong with it.


def _is_list_of_tables(value: object) -> bool:
    return isinstance(value, list | tuple) and bool(value) and isinstance(value[0], Mapping)


def _lists_of_tables(table: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        if _is_list_of_tables(value):
            yield f"{prefix}{key}"
        elif isinstance(value, Mapping):
            yield from _lists_of_tables(value, f"{prefix}{key}.")


def flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields the values by dotted key. The tables of a list are numbered, as in a config file."""
    for key, value in table.items():
        if _is_list_of_tables(value):
            value = {str(index): each for index, each in enumerate(value)}
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def as_arguments(settings: Mapping[str, Any]) -> list[str]:
    return [f"{key}={_as_toml(key, value)}" for key, value in settings.items()]


def _as_toml(key: str, value: object) -> str:
    """JSON spells these values as TOML does. None clears a key, as an empty override does."""
    if value is None:
        return ""
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=os.fspath)
    except (TypeError, ValueError):
        raise InputError(f"{key} is {value!r}, which a config cannot hold") from None


def _listed(value: Any) -> list[Any]:  # noqa: ANN401
    return list(value) if isinstance(value, list | tuple) else [value] * bool(value)
