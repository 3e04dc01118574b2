"""Checks that tools/data/gsm8k.py keeps its held-out questions out of all training files."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[3] / "tools/data/gsm8k.py"
SOLVERS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


class Gsm8kTest(unittest.TestCase):
    def test_held_out_questions_are_never_trained_on_and_answers_have_one_format(self):
        questions = [f"q{number}" for number in range(1003)]
        attempts = {
            solver: {"solution": f"Plan A: add.\nA: {index}", "is_correct": index == 1}
            for index, solver in enumerate(SOLVERS)
        }
        with tempfile.TemporaryDirectory() as scratch:
            source, out = Path(scratch), Path(scratch, "out")
            write(source / "train.jsonl", [{"question": "t", "answer": "#### 1"}])
            write(source / "test.jsonl", [{"question": q, "answer": "#### 1"} for q in questions])
            write(
                source / "example_model_solutions.jsonl",
                [{"question": q, **attempts} for q in questions],
            )
            command = [sys.executable, SCRIPT, out, "--from", source]
            subprocess.run(command, check=True, capture_output=True)
            files = {
                file.stem: [json.loads(line) for line in file.read_text().splitlines()]
                for file in out.iterdir()
            }

        for name in ("train_pairs", "train_rollouts"):
            self.assertEqual([row["prompt"] for row in files[name]], questions[:1000])
        self.assertEqual([row["question"] for row in files["held_out"]], questions[1000:])
        self.assertEqual([row["prompt"] for row in files["held_out_pairs"]], questions[1000:])
        self.assertEqual(files["train_pairs"][0]["chosen"], "Plan A: add.\n#### 1")
        self.assertEqual(files["train_rollouts"][0]["responses"][3], "Plan A: add.\n#### 3")


if __name__ == "__main__":
    unittest.main()
