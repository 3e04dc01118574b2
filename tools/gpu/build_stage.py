"""Builds Keel against the PyTorch wheel and the bundle, without Parquet, downloads or tests."""

import math
import os
import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

from machine import ROOT
from stage import Context, Figures, TaskError

BUNDLE = ROOT / "bundle/keel-deps.tar.gz"
# Without a GPU, those that CI compiles for.
USUAL_ARCHITECTURES = ("8.0", "9.0")


def parallel_jobs() -> int:
    """A compiler that reads libtorch's headers takes up to 2 GiB."""
    free_kib = int(re.findall(r"MemAvailable: +(\d+)", Path("/proc/meminfo").read_text())[0])
    return max(1, min(len(os.sched_getaffinity(0)), free_kib >> 21))


def build(context: Context) -> Figures:
    if not BUNDLE.is_file():
        raise TaskError(f"{BUNDLE} is missing; run `make bundle` where there is a network.")
    torch = find_spec("torch")
    if torch is None or torch.origin is None:
        raise TaskError("This Python has no PyTorch; name one that has with --python.")
    architectures = ";".join(context.machine.architectures or USUAL_ARCHITECTURES)
    os.environ.setdefault("TORCH_CUDA_ARCH_LIST", architectures)
    jobs = os.environ.get("JOBS") or parallel_jobs()

    # The files keep their times, so unpacking again makes nothing out of date.
    dependencies, folder = context.empty_folder("deps"), context.work / "keel"
    context.run(["tar", "-xzf", BUNDLE, "-C", dependencies])
    options = [f"-DCMAKE_PREFIX_PATH={dependencies};{Path(torch.origin).parent}"]
    options += ["-DKEEL_WITH_ARROW=OFF", "-DKEEL_WITH_CURL=OFF", "-DKEEL_BUILD_TESTS=OFF"]
    options += shlex.split(os.environ.get("CMAKE_ARGS", ""))
    if not (folder / "CMakeCache.txt").exists() and shutil.which("ninja"):
        options += ["-G", "Ninja"]
    context.run(["cmake", "-S", ROOT, "-B", folder, *options])
    context.run(
        ["cmake", "--build", folder, "--parallel", jobs, "--target", "keel_command"], math.inf
    )
    version = context.run([folder / "bin/keel", "--version"]).splitlines()[-1]
    return {"detail": f"{version}, {jobs} jobs"}
