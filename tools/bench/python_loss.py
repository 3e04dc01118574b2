"""Measures what a loss in Python costs: its share of a SmolLM2 step, and the time to verify it.

Run it with the Python that has Keel's package, after `python3 tools/data/gsm8k.py`.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import keel

RECIPE = Path(__file__).resolve().parents[2] / "configs" / "gsm8k_dpo.toml"
MOST_SHARE = 0.03
MOST_SECONDS = 15
# Two runs' steps differ by more than the loss costs, so this times the loss's own calls. They
# include the tensor operations that a loss in C++ runs too.
TIMED = """
import time

class Timed(MyMine, name="timed"):
    def compute(self, scores, out):
        start = time.time()
        super().compute(scores, out)
        with open(__file__ + ".seconds", "a") as file:
            print(time.time() - start, file=file)
"""


def main() -> None:
    command = [sys.executable, "-m", "keel"]
    with tempfile.TemporaryDirectory() as scratch:
        new_loss = [*command, "new-loss", "mine", "--python", "--scope", "sequence"]
        subprocess.run(new_loss, cwd=scratch, check=True)
        plugin = Path(scratch, "mine", "mine.py")
        start = time.perf_counter()
        subprocess.run([*command, "verify", plugin.with_suffix(".toml")], check=True)
        seconds = time.perf_counter() - start

        plugin.write_text(plugin.read_text() + TIMED)
        overrides = {"plugins": [plugin], "loss.name": "timed", "trainer.steps": 2}
        overrides |= {"run.dir": Path(scratch, "run"), "data.eval": None, "checkpoint.keep": 0}
        steps = keel.train(RECIPE, overrides)
        calls = [float(line) for line in Path(f"{plugin}.seconds").read_text().split()]
    share = sum(calls) / sum(step["perf/step_seconds"] for step in steps)
    print(f"keel verify: {seconds:.1f} s; the goal is under {MOST_SECONDS} s")
    print(f"All {len(calls)} calls, with the start-up check's: {share:.2%} of the steps' time")
    sys.exit(seconds >= MOST_SECONDS or share >= MOST_SHARE)


if __name__ == "__main__":
    main()
