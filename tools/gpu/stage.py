"""What the stages of run.sh share."""

import argparse
import json
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from runner import to_toml

# A line of metrics.jsonl.
Step = dict[str, float]


@dataclass(frozen=True)
class Stage:
    keel: Path
    device: str
    small: bool
    folder: Path  # Empty at the start.
    report: Path

    def write_rows(self, name: str, rows: Iterable[Mapping[str, list[int]]]) -> Path:
        path = self.folder / name
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        return path

    def write_config(self, **tables: Mapping[str, object]) -> Path:
        run = {"device": self.device, "cache_dir": str(self.folder / "cache")}
        path = self.folder / "job.toml"
        path.write_text(to_toml(run=run, **tables), encoding="utf-8")
        return path

    def write_report(self, report: Mapping[str, object]) -> None:
        whole = {"device": self.device, "small": self.small, **report}
        self.report.write_text(f"{json.dumps(whole, indent=2)}\n")


def stage_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    for name in ("--keel", "--work", "--results"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--device", choices=("cuda", "cpu"), required=True)
    parser.add_argument("--small", action="store_true")
    return parser


def start_stage(name: str, args: argparse.Namespace) -> Stage:
    """Removes what an earlier run of the stage left."""
    folder, report = args.work / f"{name}_stage", args.results / f"{name}.json"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    report.unlink(missing_ok=True)
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(args.work / "inductor")
    return Stage(args.keel, args.device, args.small, folder, report)


def read_steps(run_dir: Path) -> list[Step]:
    lines = (run_dir / "metrics.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]
