"""Runs the stages of tools/gpu/run.sh that need no PyTorch, on the CPU.

Its first argument is the Keel to use.
"""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[3] / "tools/gpu/run.sh"
KEEL = Path(sys.argv.pop(1)).resolve()
COMPARISONS = [
    f"{loss} in {dtype} against the CPU"
    for dtype in ("bfloat16", "float32")
    for loss in ("SFT", "DPO")
]


class RunTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_script(self, *arguments, keel=KEEL, results="results", work="work"):
        command = [SCRIPT, "--python", sys.executable, "--keel", keel, "--device", "cpu", "--small"]
        command += ["--results", self.folder / results, "--work", self.folder / work]
        return subprocess.run([*command, *arguments], capture_output=True, text=True)

    def tasks(self, results="results"):
        return json.loads((self.folder / results / "results.json").read_text())["tasks"]

    def wrapper(self, shell_line):
        """A Keel that runs `shell_line` first."""
        path = self.folder / "wrapper"
        path.write_text(f'#!/bin/sh\n{shell_line}\nexec "{KEEL}" "$@"\n')
        path.chmod(0o755)
        return path

    def test_a_call_that_runs_out_of_time_keeps_its_results_and_the_next_goes_on(self):
        hangs = self.folder / "hangs"
        hangs.touch()
        keel = self.wrapper(
            f'[ "$1" = doctor ] && echo "Every check passed." && exit\n'
            f'[ -e "{hangs}" ] && sleep 600'
        )
        first = self.run_script("doctor", "compare", "--budget", "3", keel=keel)
        self.assertEqual(first.returncode, 0, first.stderr)
        statuses = {name: task["status"] for name, task in self.tasks().items()}
        self.assertEqual(statuses, {"doctor": "passed", COMPARISONS[0]: "out of time"})
        self.assertIn("Tasks left: 4", (self.folder / "results/summary.md").read_text())

        # As on a new machine, to which only that file was carried.
        hangs.unlink()
        earlier = ["--continue", "--earlier", self.folder / "results/results.json"]
        second = self.run_script("doctor", "compare", *earlier, keel=keel, results="r2", work="w2")
        self.assertEqual(second.returncode, 0, second.stdout)
        self.assertNotIn("doctor: ", second.stdout)
        for name in COMPARISONS:
            self.assertEqual(self.tasks("r2")[name]["status"], "passed")
            self.assertGreater(self.tasks("r2")[name]["gradients"], 0)
        self.assertIn("swiglu=looped", second.stdout)

        # The work folder has a copy, which holds only while Keel is the same.
        third = self.run_script("compare", "--continue", keel=keel, results="r3", work="w2")
        self.assertIn("5 of the 5 results", third.stdout)
        changed = self.wrapper("exit 3")
        fourth = self.run_script("doctor", "--continue", keel=changed, results="r4", work="w2")
        self.assertIn("0 of the 5 results", fourth.stdout)
        self.assertEqual(fourth.returncode, 1)

    def test_a_device_with_other_gradients_fails_the_comparison(self):
        # The last argument is the device's side. With label smoothing its loss is another.
        keel = self.wrapper(
            f'[ "$1" = verify ] && exec "{KEEL}" $(echo "$@"),loss.label_smoothing=0.2'
        )
        run = self.run_script("compare", keel=keel)
        self.assertEqual(run.returncode, 1)
        for name in COMPARISONS:
            self.assertIn("The limits are", self.tasks()[name]["fault"])

    def test_a_fault_in_one_task_does_not_stop_the_next(self):
        keel = self.wrapper('echo "layout many 0 many 0 same"; exit')
        self.assertEqual(self.run_script("compare", keel=keel).returncode, 1)
        for name in COMPARISONS:
            self.assertIn("ValueError", self.tasks()[name]["fault"])

    def test_wrong_arguments_are_refused(self):
        (self.folder / "junk").write_text("[]")
        for arguments, message in [
            (["benchmark"], "benchmark is not a stage"),
            (["--budget", "0"], "must be above 0"),
            (["recipes"], "needs --model and --gsm8k"),
            (["--earlier", self.folder / "junk"], "is not a results.json"),
        ]:
            run = self.run_script(*arguments)
            self.assertEqual(run.returncode, 2)
            self.assertIn(message, run.stderr)


if __name__ == "__main__":
    unittest.main()
