import re
import subprocess
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[2] / "docs" / "python.md"


@pytest.fixture(scope="session")
def examples():
    """The manual's blocks of Python."""
    return re.findall(r"```python\n(.*?)```", MANUAL.read_text(), flags=re.DOTALL)


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    command = ["keel", "new-loss", "mine", "--python", "--scope", "sequence"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "mine"


@pytest.fixture
def job(project, tmp_path, monkeypatch):
    """A tiny job as a dict, with an empty working directory."""
    monkeypatch.chdir(tmp_path)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 4}
    return {
        "run": {"dtype": "float64", "peak_flops": 1},
        "model": {"vocab_size": 32, "num_hidden_layers": 2, **sizes},
        "data": {"train": project / "rows.jsonl", "eval": project / "rows.jsonl"},
        "trainer": {"steps": 3, "global_batch": 5},
        "optimizer": {"lr": 0.01, "eps": 1e-4},
    }
