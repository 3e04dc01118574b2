#!/usr/bin/env python3
"""Checks that each folder includes only what its layer may, and that no two headers define types
of one name, which the linker would silently mix up. Prints each breach and exits 1."""

import argparse
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

LIBRARY = ("framework/", "parallel/", "models/", "losses/", "rewards/", "trainers/")
# The project headers that each top folder may include. An entry ending in / is a whole folder.
MAY_INCLUDE = {
    "framework": ("framework/",),
    "parallel": ("framework/", "parallel/"),
    "models": ("framework/", "models/", "parallel/tensor/", "parallel/experts/"),
    "losses": ("framework/training/objective/loss.h", "losses/"),
    "rewards": ("framework/", "rewards/"),
    "trainers": ("framework/", "trainers/"),
    "tools": (*LIBRARY, "tools/"),
    "python": ("framework/", "tools/cli/", "python/"),
    "tests": (*LIBRARY, "tools/", "tests/"),
}
# The layers of framework/, each with its folders from the lowest to the highest. A folder may
# include those before it in its own layer, and all of the layers that LAYERS_BELOW gives.
FOLDERS_OF_LAYER = {
    "core": ("base", "config", "registry"),
    "input": ("tokenizer", "jinja", "chat", "hub", "data"),
    "output": ("loggers", "run_folder", "html"),
    "compute": ("device", "collectives", "simd", "kernels", "cuda"),
    "training": (
        "architecture",
        "adapters",
        "objective",
        "optimizer",
        "experts",
        "engine",
        "exact",
        "sampling",
        "planner",
    ),
    "runtime": ("launch", "weights", "checkpoint", "rewards", "job", "verify"),
}
LAYERS_BELOW = {
    "core": (),
    "input": ("core",),
    "output": ("core",),
    "compute": ("core",),
    "training": ("core", "input", "output", "compute"),
    "runtime": ("core", "input", "output", "compute", "training"),
}
SOURCE_SUFFIXES = {".h", ".hpp", ".inc", ".c", ".cc", ".cpp", ".cu", ".cuh"}
HOST_FOLDERS_FILE = "tools/cmake/Compiler.cmake"

LIBTORCH = re.compile(r"(ATen|c10|caffe2|torch)/")
ATEN_OR_STANDARD = re.compile(r"(ATen|c10)/.+|[a-z_]+")
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"(?P<quoted>[^"]+)"|<(?P<angled>[^>]+)>)')
NAMESPACE = re.compile(r"^namespace (\S+) \{", re.MULTILINE)
TYPE = re.compile(r"^(?:struct|class|enum class) (\w+)(?: :[^{;]*)? \{", re.MULTILINE)


@dataclass(frozen=True)
class Include:
    line: int
    # A project header's path from the root, however it was spelled; any other as it was spelled.
    header: str
    in_project: bool


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.host_folders = self._read_host_folders()
        self.includes = {
            path.relative_to(self.root).as_posix(): list(self._read_includes(path))
            for folder in MAY_INCLUDE
            for path in sorted((self.root / folder).rglob("*"))
            if path.suffix in SOURCE_SUFFIXES
        }

    def breaches(self) -> Iterator[str]:
        for source, includes in self.includes.items():
            for include in includes:
                if reason := layer_breach(source, include) or self._host_breach(source, include):
                    yield f"{source}:{include.line}: {reason}"

    def strays(self) -> Iterator[str]:
        for source in self.includes:
            if source.startswith("framework/") and folders_within_reach(source) is None:
                yield f"{source}: its folder is not in FOLDERS_OF_LAYER in {Path(__file__).name}"

    def namesakes(self) -> Iterator[str]:
        first: dict[str, str] = {}
        for header in self.includes:
            if not header.endswith(".h"):
                continue
            text = (self.root / header).read_text()
            for name in TYPE.findall(text):
                earlier = first.setdefault(f"{NAMESPACE.findall(text)[:1]}{name}", header)
                if earlier != header:
                    yield f"{header}: {name} is also a type in {earlier}"

    def _host_breach(self, source: str, include: Include) -> str | None:
        for folder in self.host_folders:
            if source.startswith(folder) and (route := self._route_to_libtorch(include, set())):
                return f"{folder} may not include libtorch: {' -> '.join(route)}"
        return None

    def _route_to_libtorch(self, include: Include, seen: set[str]) -> list[str]:
        """The headers from `include` down to one of libtorch's, if it leads to one."""
        if LIBTORCH.match(include.header):
            return [include.header]
        seen.add(include.header)
        for inner in self.includes.get(include.header, []):
            if inner.header not in seen and (route := self._route_to_libtorch(inner, seen)):
                return [include.header, *route]
        return []

    def _read_host_folders(self) -> list[str]:
        path = self.root / HOST_FOLDERS_FILE
        cmake = re.sub(r"#.*", "", path.read_text()) if path.is_file() else ""
        found = re.search(r"set\(\s*KEEL_HOST_FOLDERS\s([^)]*)\)", cmake)
        if not found:
            sys.exit(f"Cannot find KEEL_HOST_FOLDERS in {path}.")
        return [f"{folder}/" for folder in found[1].split()]

    def _read_includes(self, path: Path) -> Iterator[Include]:
        for line, text in enumerate(path.read_text(encoding="utf-8").split("\n"), start=1):
            if found := INCLUDE.match(text):
                name = found["quoted"] or found["angled"]
                header = self._project_header(name, path.parent if found["quoted"] else None)
                yield Include(line, header or name, in_project=header is not None)

    def _project_header(self, name: str, beside: Path | None) -> str | None:
        """Looks where the compiler does: beside the source, for quotes, and then from the root."""
        start = beside if beside and (beside / name).is_file() else self.root
        path = (start / name).resolve()
        if any(path.is_relative_to(self.root / folder) for folder in MAY_INCLUDE):
            return path.relative_to(self.root).as_posix()
        return None


def folders_within_reach(source: str) -> tuple[str, ...] | None:
    """What a file of framework/ may include, or None if it is in no folder of a layer."""
    layer, folder, *_ = (*Path(source).parent.parts[1:], "", "")
    folders = FOLDERS_OF_LAYER.get(layer, ())
    if folder not in folders:
        return None
    own = (f"{layer}/{each}" for each in folders[: folders.index(folder) + 1])
    return tuple(f"framework/{each}/" for each in (*LAYERS_BELOW[layer], *own))


def layer_breach(source: str, include: Include) -> str | None:
    layer, header = source.partition("/")[0], include.header
    if include.in_project:
        within_framework = folders_within_reach(source) if layer == "framework" else None
        allowed = within_framework or MAY_INCLUDE[layer]
        if not any(Path(header).is_relative_to(entry) for entry in allowed):
            return f"{Path(source).parent}/ may not include {header}, only {', '.join(allowed)}"
    elif layer == "losses" and not ATEN_OR_STANDARD.fullmatch(header):
        return f"losses/ may not include {header}, only ATen, c10 and the standard library"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "root",
        nargs="?",
        type=Path,
        default=Path(__file__).resolve().parents[2],
        help="the tree to check (this one)",
    )
    project = Project(parser.parse_args().root)
    breaches = [*project.breaches(), *project.strays(), *project.namesakes()]
    for breach in breaches:
        print(breach)
    sys.exit(1 if breaches else 0)


if __name__ == "__main__":
    main()
