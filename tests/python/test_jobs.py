"""Running jobs from Python, and from a notebook."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import nbclient
import nbformat
import pytest

import keel


def test_generate_returns_rows_and_text_in_a_config_stays_text(job):
    folder = "a \"b\" \\ 'c' $x, [é] \U0001f600"
    groups = [{"match": ["*.mlp.*"], "lr_scale": 0}]
    job["optimizer"]["groups"] = [{"match": ["*.norm.*"]}, {"match": ["replaced"]}]
    assert len(keel.train(job, {"run.dir": folder, "optimizer.groups": groups})) == 3
    assert "lr_scale = 0.0" in Path(folder, "config.toml").read_text()
    rows = keel.generate(folder, {"sample": {"responses": 2, "max_tokens": 3}}, split="eval")
    assert [[len(ids) for ids in row["responses_ids"]] for row in rows] == [[3, 3]] * 6
    with pytest.raises(keel.InputError, match=r'unknown key "trainer\.step"'):
        keel.train(job, {"trainer.step": 1})


def test_the_command_imports_nothing_that_loads_the_systems_libraries_before_its_own():
    code = "import sys, keel.__main__; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "keel._host" in modules
    assert not {"_hashlib", "_ssl", "zlib", "torch"} & set(modules)


def test_an_interrupt_saves_a_checkpoint_from_which_the_same_call_resumes(job):
    log = Path("runs/job/metrics.jsonl")

    def interrupt_after_a_step():
        while not (log.exists() and log.stat().st_size):
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    # A shell starts a background job with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt_after_a_step, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        keel.train(job, {"trainer.steps": 10**6})
    done = len(log.read_text().splitlines())
    assert [each.name for each in Path("runs/job/checkpoints").iterdir()] == [f"step-{done:06}"]
    steps = keel.train(job, {"trainer.steps": done + 2})
    assert [step["step"] for step in steps] == list(range(1, done + 3))


def test_a_notebook_defines_a_loss_and_resumes_its_run_in_a_new_kernel(job, examples):
    def outputs(steps):
        config = job | {"loss": {"name": "r_dpo"}, "trainer": {"steps": steps}}
        train = f"len(keel.train({json.dumps(config, default=str)}))"
        cells = [nbformat.v4.new_code_cell(each) for each in (examples[0], train)]
        notebook = nbclient.execute(nbformat.v4.new_notebook(cells=cells), timeout=600)
        *shown, result = notebook.cells[1].outputs
        return "".join(each.text for each in shown), result.data["text/plain"]

    shown, result = outputs(2)
    assert "step 1/2" in shown and result == "2"
    shown, result = outputs(3)
    assert "resuming after step 2" in shown and result == "3"
