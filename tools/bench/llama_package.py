"""Builds llama.cpp for this processor, in a folder of its own. conda-forge's build has no AVX."""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from process import RunError

PINS = Path(__file__).with_name("llama.pip.txt")
BUILD_SETTINGS = Path(__file__).resolve().with_name("llama_build.cmake")


def install() -> Path:
    """Returns the folder, which lies in the environment's and is filled on first use."""
    features = re.findall(r"flags\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    inputs = "".join((PINS.read_text(), BUILD_SETTINGS.read_text(), *features))
    folder = Path(sys.prefix) / f"llama-{hashlib.sha256(inputs.encode()).hexdigest()[:10]}"
    if not folder.exists():
        print(f"Building llama.cpp in {folder}. This takes minutes, once.", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=sys.prefix) as scratch:
            target = Path(scratch) / "packages"
            build(target)
            target.rename(folder)
    return folder


def build(target: Path) -> None:
    cmake = f"-DGGML_NATIVE=ON;-DLLAVA_BUILD=OFF;-DCMAKE_PROJECT_llama.cpp_INCLUDE={BUILD_SETTINGS}"
    command = [
        *(sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"),
        # A wheel, even one that pip has cached, may be for another processor.
        *("--no-binary=llama-cpp-python", "--no-cache-dir"),
        *(f"--target={target}", f"--requirement={PINS}"),
    ]
    if subprocess.run(command, env=os.environ | {"SKBUILD_CMAKE_ARGS": cmake}).returncode != 0:
        raise RunError("Building llama.cpp failed.")
