"""Imports verl from a folder of its own, since its requirements clash with the peer's pins."""

import hashlib
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import MagicMock

PINS = Path(__file__).with_name("verl.pip.txt")


def load(module):
    folder = str(install())
    if folder not in sys.path:
        sys.path.append(folder)
        sys.modules["ray"] = MagicMock()  # verl imports it, but no loss uses it, and it is 200 MB.
    return importlib.import_module(module)


def install():
    """Returns the folder, which lies in the environment's and is filled on first use."""
    folder = Path(sys.prefix) / f"verl-{hashlib.sha256(PINS.read_bytes()).hexdigest()[:10]}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=sys.prefix) as scratch:
            target = Path(scratch) / "packages"
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
            subprocess.run([*pip, "--target", target, "--requirement", PINS], check=True)
            target.rename(folder)
    return folder
