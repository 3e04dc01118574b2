"""Packs the libraries that Keel needs beside a PyTorch wheel, from the environment in KEEL_ENV.

The archive unpacks to a prefix for CMAKE_PREFIX_PATH, anywhere. It has no C++ runtime: the wheel
and Keel must share the machine's own, so nothing packed may need a newer one than GCC 12's.
"""

import argparse
import json
import os
import re
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PACKAGES = (
    "cli11",
    "libabseil",
    "libhwy",
    "libutf8proc",
    "libzlib",
    "nlohmann_json",
    "pcre2",
    "simdutf",
    "tomlplusplus",
    "xxhash",
    "zlib",
    "zstd",
)
PACKED_PATHS = ("include/", "lib/lib", "lib/cmake/", "share/cmake/")
# It holds the path of its maker's test data.
UNUSED_FILES = ("include/test_data.hpp",)
LARGEST_BYTES = 60 * 2**20
# The newest symbol versions of a system with GCC 12 that PyTorch's wheels run on.
NEWEST_VERSIONS = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 30), "CXXABI": (1, 3, 13), "GCC": (12, 0, 0)}


def packed_records(environment: Path) -> list[dict[str, Any]]:
    records = (json.loads(each.read_text()) for each in environment.glob("conda-meta/*.json"))
    by_name = {record["name"]: record for record in records}
    if missing := [name for name in PACKAGES if name not in by_name]:
        sys.exit(f"{environment} lacks {', '.join(missing)}.")
    return [by_name[name] for name in PACKAGES]


def check_portable(file: Path, environment: Path) -> None:
    contents = os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes()
    if os.fsencode(environment) in contents:
        sys.exit(f"{file} holds the environment's path, so it cannot be moved.")
    for family, newest in NEWEST_VERSIONS.items():
        for version in re.findall(rb"\0%s_([\d.]+)(?=\0)" % family.encode(), contents):
            if tuple(map(int, version.split(b"."))) > newest:
                sys.exit(f"{file} needs {family}_{version.decode()}, which older systems lack.")


def members(record: dict[str, Any], environment: Path) -> Iterator[tuple[Path, str]]:
    """Each file or folder to pack, with its name in the archive."""
    for name in record["files"]:
        if name.startswith(PACKED_PATHS) and name not in UNUSED_FILES:
            check_portable(environment / name, environment)
            yield environment / name, name
    licences = Path(record["link"]["source"], "info/licenses")
    if not licences.is_dir():
        sys.exit(f"{licences} is gone from conda's cache; delete {environment} to fetch it again.")
    yield licences, f"licenses/{record['name']}-{record['version']}"


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path, help="the .tar.gz file to write")
    archive = parser.parse_args().archive
    if "KEEL_ENV" not in os.environ:
        parser.error("KEEL_ENV is not set; run: make bundle")
    environment = Path(os.environ["KEEL_ENV"])
    files = [
        each for record in packed_records(environment) for each in members(record, environment)
    ]

    archive.parent.mkdir(parents=True, exist_ok=True)
    partial = archive.with_suffix(".partial")
    with tarfile.open(partial, "w:gz", compresslevel=6) as tar:
        for path, name in files:
            tar.add(path, name, filter=without_owner)
    size = partial.stat().st_size
    if size >= LARGEST_BYTES:
        partial.unlink()
        sys.exit(f"The bundle takes {size / 2**20:.1f} MiB; the limit is {LARGEST_BYTES >> 20}.")
    partial.replace(archive)
    print(f"Wrote {archive}, {size / 2**20:.1f} MiB.")


if __name__ == "__main__":
    main()
