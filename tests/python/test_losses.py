"""Losses in Python, against the built-in ones."""

import importlib
import math
import subprocess
from pathlib import Path
from typing import Annotated, Literal

import pytest
import torch

import keel


def keel_command(*arguments):
    return subprocess.run(["keel", *arguments], capture_output=True, text=True, timeout=600)


def assert_same(ours, theirs, keys=("loss", "grad_norm", "eval/loss")):
    assert len(ours) == len(theirs) == 3
    for key in keys:
        expected = [step[key] for step in theirs if key in step]
        assert expected
        assert [step[key] for step in ours if key in step] == pytest.approx(expected, rel=1e-10)


def test_the_manuals_loss_equals_dpo_on_every_kind_of_layout(job, examples):
    Path("r_dpo.py").write_text(examples[0])
    python = {"plugins": ["r_dpo.py"], "loss.name": "r_dpo", "loss.beta": 0.3}
    built_in = keel.train(job, {"loss": {"name": "dpo", "beta": 0.3}, "run.dir": "dpo"})
    assert_same(keel.train(job, python | {"parallel.sp": 2}), built_in)
    rows = keel.verify(job, python)
    assert all(row["same"] and row["gradients"] < 1e-10 for row in rows)
    for kind in ("dp=", "sp=", "cp=", "tp=", "pp=", "zero=", "micro_batch_tokens="):
        assert any(kind in row["layout"] for row in rows)

    Path("r_dpo.py").write_text(examples[0].replace("- scores.rejected", "- 2 * scores.rejected"))
    with pytest.raises(keel.InputError, match=r"loss\.r_dpo\.code was"):
        keel.train(job, python | {"trainer.steps": 4})


@pytest.mark.parametrize("scope", ["token", "sequence", "batch"])
def test_a_new_loss_passes_its_checks(scope, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert keel_command("new-loss", "fresh", "--python", "--scope", scope).returncode == 0
    verified = keel_command("verify", "fresh/fresh.toml")
    assert "The numbers are the same" in verified.stdout, verified.stderr
    keel.check_loss("fresh", plugin="fresh/fresh.py")


def test_a_batch_loss_of_this_process_equals_kto(job):
    class Kto(keel.BatchLoss, name="own_kto"):
        needs = keel.Needs(reference=True, mismatched=True, columns=[keel.Column("label")])
        beta: Annotated[float, "The scale of the rewards"] = 1

        def compute(self, scores, out):
            baseline = scores.mismatched_log_ratio.mean().clamp(min=0)
            gap = scores.sum(scores.log_prob - scores.reference_log_prob) - baseline
            sign = 2 * scores.example_column("label") - 1
            out.minimize("kto", keel.per_example(1 - torch.sigmoid(self.beta * sign * gap)))

    built_in = keel.train(job, {"loss": {"name": "kto", "beta": 0.5}, "run.dir": "kto"})
    own = {"loss": {"name": "own_kto", "beta": 0.5}, "trainer.micro_batch_tokens": 8}
    assert_same(keel.train(job, own), built_in)
    assert keel.evaluate("runs/job")["eval/loss"] == pytest.approx(built_in[-1]["eval/loss"])


def test_a_function_of_the_logits_joins_a_sum_and_equals_cross_entropy(job):
    class Own(keel.TokenLoss, name="own_nll"):
        average: Literal["tokens", "sequence_means"] = "tokens"

        @property
        def needs(self):
            return keel.Needs(logit_values=1)

        def from_logits(self, logits):
            return [
                torch.nn.functional.cross_entropy(logits.model, logits.token_id, reduction="none")
            ]

        def compute(self, scores, out):
            print("a line that must not reach the results")
            out.minimize("nll", keel.per_token(scores.from_logits(), self.average))
            out.report_max("last", keel.per_token(scores.response_index))

    built_in = keel.evaluate(job, {"loss.average": "sequence_means"})
    summed = {"name": ["own_nll", "dft"], "own_nll.average": "sequence_means"}
    own = keel.evaluate(job, {"loss": summed})
    assert own["eval/own_nll/nll"] == pytest.approx(built_in["eval/loss"], rel=1e-10)
    assert own["eval/own_nll/last"] == 8


def test_imported_losses_are_summed_and_plugins_may_import_each_other(job, examples, monkeypatch):
    Path("first.py").write_text(examples[0].replace("r_dpo", "one"))
    Path("second.py").write_text('from first import RDpo\nclass Two(RDpo, name="two"):\n    pass')
    losses = {"loss.name": ["one", "two"]}
    from_files = keel.evaluate(job, losses | {"plugins": ["first.py", "second.py"]})
    monkeypatch.syspath_prepend(Path.cwd())
    importlib.import_module("second")
    assert keel.evaluate(job, losses) == from_files
    assert from_files["eval/loss"] == pytest.approx(2 * math.log(2))


def test_errors_show_their_traceback_and_the_checks_are_those_of_cpp(job, capsys):
    class Faulty(keel.SequenceLoss, name="faulty"):
        fault: str = ""

        def check_options(self):
            if self.fault == "option":
                raise ValueError("no such fault")

        def compute(self, scores, out):
            total = scores.sum(scores.log_prob)
            if self.fault == "raises":
                total = total + {}["missing"]
            if self.fault == "undeclared":
                total = total - scores.sum(scores.reference_log_prob)
            out.minimize("x", keel.per_sequence(total - total.mean().detach()))

    for fault, message, line in (
        ("raises", r"KeyError: 'missing' \(test_losses.py:\d+\)", '{}["missing"]'),
        ("undeclared", "must set `reference`", "scores.reference_log_prob"),
        ("option", "no such fault", "raise ValueError"),
        ("couples", "make it a BatchLoss", "keel: "),
    ):
        with pytest.raises(keel.InputError, match=message):
            keel.train(job, {"loss": {"name": "faulty", "fault": fault}})
        assert line in capsys.readouterr().out


def test_a_wrong_gradient_and_a_wrong_declaration_are_refused():
    class Detached(keel.TokenLoss, name="detached"):
        def compute(self, scores, out):
            out.minimize("x", keel.per_token(scores.log_prob * scores.log_prob.detach()))

    with pytest.raises(keel.RunError, match="wrong gradient"):
        keel.check_loss("detached")
    with pytest.raises(TypeError, match=r"NoDefault\.beta needs a default"):

        class NoDefault(keel.TokenLoss, name="no_default"):
            beta: float

    with pytest.raises(ValueError, match="responses is 'pairs'"):
        keel.Needs(responses="pairs")
