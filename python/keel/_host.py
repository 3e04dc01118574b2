"""Prepares a process in which Keel's library runs."""

import ctypes
import importlib
import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import NoReturn

HERE = Path(__file__).parent
# It marks a job that Python started, and holds that process's sys.path. PYTHONPATH would also reach
# other interpreters, such as that of a reward.
PARENT_VARIABLE = "KEEL_PARENT_PATH"


def run_natively(work: Callable[[ModuleType], int]) -> NoReturn:
    """Calls `work` with the native module, and exits with the status that it returns."""
    # Keel handles signals itself, and Python's handler would not run while Keel's code does.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    parent_path = json.loads(os.environ.get(PARENT_VARIABLE, "[]"))
    sys.path += [each for each in parent_path if each not in sys.path]
    if parent_path and os.getsid(0) == os.getpid():  # The job's ranks do not lead its session.
        threading.Thread(target=_stop_with_parent, daemon=True).start()
    # Standard output has a command's results, so what a loss prints goes elsewhere.
    sys.stdout = sys.stderr
    status = work(_load_native())
    sys.stderr.flush()
    os._exit(
        status
    )  # Keel's registry holds Python objects, which must not outlive the interpreter.


def _stop_with_parent() -> None:
    while os.read(0, 1):
        pass
    os.kill(os.getpid(), signal.SIGTERM)


def _load_native() -> ModuleType:
    # A process has one library of each name. This package's copies of those such as libstdc++ and
    # libcrypto must load first, because the system's may be too old for Keel.
    ctypes.CDLL(str(HERE / "lib" / "libstdc++.so.6"), ctypes.RTLD_GLOBAL)
    ctypes.CDLL(str(HERE / "lib" / "libkeel_dependencies.so"))
    import certifi
    import torch

    # The libcurl in this package would look for certificates where it was built.
    os.environ.setdefault("SSL_CERT_FILE", certifi.where())
    built_for = (HERE / "torch_version.txt").read_text()
    if torch.__version__.partition("+")[0] != built_for:
        print(
            f"keel: this package was built for PyTorch {built_for}, and the one that is installed "
            f"is {torch.__version__}",
            file=sys.stderr,
        )
        sys.exit(1)
    ctypes.CDLL("libtorch_python.so", ctypes.RTLD_GLOBAL)  # It converts tensors for pybind11.
    return importlib.import_module("keel._native")
