"""results.json: what each task found, kept from one call to the next."""

import json
import sys
from pathlib import Path

from machine import boot_id, digest_of_scripts
from stage import Context, Figures, Task

PASSED, FAILED, OUT_OF_TIME = "passed", "FAILED", "out of time"


class Journal:
    """It has a copy in the work folder, for a call whose results folder starts empty."""

    def __init__(self, context: Context, code: str, earlier: Path | None) -> None:
        self.machine = str(context.machine)
        self._code = code
        # A failure may be the fault of these scripts, or of Keel although the peer met it.
        self._code_of_failures = f"{code}-{digest_of_scripts()}"
        self._files = [folder / "results.json" for folder in (context.results, context.work)]
        self.entries: dict[str, Figures] = {}
        if source := earlier or next(filter(Path.is_file, self._files), None):
            self._read(source)
        self._write()

    def _read(self, source: Path) -> None:
        try:
            entries = json.loads(source.read_bytes())["tasks"]
            self.entries = {
                name: entry
                for name, entry in entries.items()
                if entry["machine"] == self.machine
                and entry["code"] in (None, self._code, self._code_of_failures)
            }
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            print(f"{source} is not a results.json of this script: {error!r}", file=sys.stderr)
            sys.exit(2)
        print(f"{len(self.entries)} of the {len(entries)} results in {source} still hold.")
        if len(self.entries) < len(entries):
            kept = self._files[0].with_name("results.previous.json")
            kept.write_bytes(source.read_bytes())
            print(f"The others are of other code or another kind of machine; see {kept}.")

    def _write(self) -> None:
        for file in self._files:
            partial = file.with_suffix(".partial")
            partial.write_text(f"{json.dumps({'tasks': self.entries}, indent=2)}\n")
            partial.replace(file)

    def record(self, task: Task, found: Figures) -> None:
        code = self._code if task.runs_keel else None
        if found["status"] != PASSED:
            code = self._code_of_failures
        self.entries[task.name] = found | {"machine": self.machine, "boot": boot_id(), "code": code}
        self._write()

    def status(self, name: str) -> str | None:
        return str(self.entries[name]["status"]) if name in self.entries else None

    def is_finished(self, task: Task) -> bool:
        return self.status(task.name) in (PASSED, FAILED)
