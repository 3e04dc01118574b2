"""What a result depends on: the machine, and Keel's code."""

import hashlib
import json
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCE_FOLDERS = (
    "framework",
    "parallel",
    "models",
    "losses",
    "rewards",
    "trainers",
    "tools/cli",
    "tools/cmake",
)
# It runs in a process of its own, so that this one holds no GPU memory.
ASK_FOR_GPUS = """
import json, torch
gpus = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
print(json.dumps([(gpu.name, f"{gpu.major}.{gpu.minor}") for gpu in gpus]))
"""


@dataclass(frozen=True)
class Machine:
    device: str
    small: bool
    gpus: list[str]
    architectures: list[str]  # Their compute capabilities.
    libraries: str

    def __str__(self) -> str:
        hardware = f"{len(self.gpus)} x {self.gpus[0]}" if self.gpus else "CPU"
        return f"{hardware}, {self.libraries}{', tiny sizes' if self.small else ''}"


def version_of(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return f"no {package}"


def describe_machine(device: str, small: bool) -> Machine:
    gpus = []
    if device == "cuda":
        asked = subprocess.run([sys.executable, "-c", ASK_FOR_GPUS], capture_output=True, text=True)
        if asked.returncode != 0:
            sys.exit(f"{asked.stderr}{sys.executable} cannot use PyTorch; see --python.")
        gpus = json.loads(asked.stdout.splitlines()[-1])
    return Machine(
        device,
        small,
        gpus=[name for name, _ in gpus],
        architectures=sorted({architecture for _, architecture in gpus}),
        libraries=f"{version_of('torch')}, {version_of('transformers')}",
    )


def boot_id() -> str:
    """Two timings are compared only if they have the same."""
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def digest_of_files(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in sorted(files):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def digest_of_scripts() -> str:
    return digest_of_files(Path(__file__).parent.glob("*.py"))


def digest_of_keel(program: Path | None) -> str:
    """Of a program that was built elsewhere, with its library, or else of the sources."""
    if program:
        return digest_of_files([program, *program.resolve().parent.glob("../lib/libkeel.so")])
    found = (file for folder in SOURCE_FOLDERS for file in (ROOT / folder).rglob("*"))
    return digest_of_files([ROOT / "CMakeLists.txt", *filter(Path.is_file, found)])
