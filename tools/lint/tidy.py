"""Runs clang-tidy on every source file of a GCC build, and so on the headers that they include.

A file that passed is skipped until it, a header of the project that it includes, its flags, the
checks or clang-tidy itself changes.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "keel" / "tidy"
CLANG = "clang-22"
# Leaving out the flags for code generation lets more units share a precompiled header.
UNUSED_FLAGS = ("-Winvalid-pch", "-Werror", "-O", "-fPI", "-fvisibility", "--param")
TENSOR_HEADER = ROOT / "tools/cmake/precompiled.h"
PROJECT_INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)


@functools.cache
def toolchain_flags(compiler: str) -> list[str]:
    """Points clang at the standard library and the system headers that GCC uses."""

    def ask(question: str) -> str:
        return subprocess.check_output([compiler, question], text=True).strip()

    prefix = Path(compiler).parents[1]
    flags = [f"--gcc-toolchain={prefix}", f"--target={ask('-dumpmachine')}"]
    flags += ["-isystem", str(prefix / "include")]
    return flags + ([f"--sysroot={sysroot}"] if (sysroot := ask("-print-sysroot")) else [])


def clang_flags(command: str) -> list[str]:
    """The flags of a compile command, less its files and GCC's precompiled header."""
    compiler, *rest = shlex.split(command)
    words = iter(rest)
    flags = []
    for word in words:
        if word in ("-o", "-c", "-include"):
            next(words)
        elif not word.startswith(UNUSED_FLAGS):
            flags.append(word)
    return [*flags, "-Wreserved-identifier", *toolchain_flags(compiler)]


def sources_in(unit: Path) -> list[Path]:
    """Those that a unity build's file joins. They are checked together, which is much quicker."""
    if unit.parent.name != "Unity":
        return [unit]
    return [ROOT / name for name in PROJECT_INCLUDE.findall(unit.read_text())]


def with_headers(source: Path) -> list[Path]:
    found = [source]
    for file in found:
        included = (ROOT / name for name in PROJECT_INCLUDE.findall(file.read_text()))
        found.extend(header for header in included if header.is_file() and header not in found)
    return found


def configs_of(unit: Path) -> list[Path]:
    """The nearest first. A unity file lies in the build folder, and takes its sources'."""
    folders = sources_in(unit)[0].parents
    return [file for folder in folders if (file := folder / ".clang-tidy").is_file()]


def fingerprint(source: Path, flags: list[str]) -> str:
    parts = [str(shutil.which("clang-tidy")), str(source), *flags]
    parts += [file.read_text() for file in configs_of(source) + with_headers(source)]
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def precompiled_header(command: str) -> Path | None:
    """The project's header that the build precompiles for a unit, or that could serve as one."""
    words = shlex.split(command)
    if "-include" in words:
        wrapper = Path(words[words.index("-include") + 1])
        return Path(PROJECT_INCLUDE.findall(wrapper.read_text())[0])
    return TENSOR_HEADER if "torch/csrc" in command and "-fopenmp" not in words else None


class Precompiler:
    """Clang's form of the build's precompiled headers, which makes a file four times as quick."""

    def __init__(self, folder: Path, commands: Iterable[str]) -> None:
        self.folder = folder
        # The shortest command is one that has no flags for its file alone.
        self.commands = {
            precompiled_header(command): command
            for command in sorted(commands, key=lambda each: -len(clang_flags(each)))
            if "-include" in command
        }
        self.locks = {header: threading.Lock() for header in self.commands}

    def flags_for(self, command: str) -> list[str]:
        header = precompiled_header(command)
        if header is None or header not in self.commands:
            return []
        made = self.folder / f"{list(self.commands).index(header)}.pch"
        with self.locks[header]:
            if not made.exists():
                options = ["-x", "c++-header", "-fpch-instantiate-templates", "-w"]
                flags = clang_flags(self.commands[header])
                subprocess.run([CLANG, *options, *flags, header, "-o", made], check=True)
        return ["-include-pch", str(made)]


def passes(source: Path, command: str, precompiler: Precompiler) -> bool:
    flags = clang_flags(command)
    stamp = CACHE / fingerprint(source, flags)
    if stamp.exists():
        return True
    headers = f"--header-filter=^{re.escape(str(ROOT))}/"
    config = [] if sources_in(source) == [source] else [f"--config-file={configs_of(source)[0]}"]
    tidy = ["clang-tidy", "--quiet", headers, *config, str(source), "--", *flags]
    tidy += precompiler.flags_for(command)
    result = subprocess.run(tidy, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", type=Path, nargs="+", default=[ROOT], help="folders")
    args = parser.parse_args()

    entries = json.loads((args.build / "compile_commands.json").read_text())
    commands = {Path(each["file"]): each["command"] for each in entries}

    def is_wanted(source: Path) -> bool:
        folders = (each.resolve() for each in args.only)
        return source.suffix == ".cc" and any(map(source.is_relative_to, folders))

    sources = sorted(unit for unit in commands if any(map(is_wanted, sources_in(unit))))
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(args.jobs) as pool:
        precompiler = Precompiler(
            Path(folder),
            (
                commands[unit]
                for unit in commands
                if unit.suffix != ".cu" and "cmake_pch" not in unit.name
            ),
        )
        results = list(pool.map(lambda file: passes(file, commands[file], precompiler), sources))
    print(f"clang-tidy: {sum(results)} of {len(results)} units are clean")
    sys.exit(0 if results and all(results) else 1)


if __name__ == "__main__":
    main()
