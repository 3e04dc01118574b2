"""Times sampling against transformers and llama.cpp, alternating them."""

import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import llama_package
from comparison import Figure, at_least, ratios, spread
from generation import Generation, measure_generation
from process import RunError
from runner import Runner
from speed import peak_gibibytes

HERE = Path(__file__).parent
KV_CACHES = ("shared", "copied")


def generate(runner: Runner, rounds: int) -> Iterator[Figure]:
    keel, transformers, llama = [], [], []
    caches: Sequence[str] = KV_CACHES
    with first_rows(runner) as runner:
        gguf = write_gguf(runner)
        for _ in range(rounds):
            transformers.append(run_transformers(runner))
            # The first round finds llama.cpp's faster cache, and later ones use it.
            prompts = transformers[0].prompts()
            tried = {each: run_llama_cpp(runner, gguf, prompts, each) for each in caches}
            caches = [max(tried, key=lambda each: tried[each].tokens_per_second())]
            llama.append(tried[caches[0]])
            keel.append(runner.generate_with_keel())

    for name, runs in {"Keel": keel, "transformers": transformers, "llama.cpp": llama}.items():
        yield spread(f"{name}, tokens a second", rates(runs))
        yield spread(f"{name}, peak GiB", peak_gibibytes(runs))
    yield Figure("llama.cpp, KV cache of a prompt", caches[0])
    for name, runs, goal in (
        ("transformers", transformers, runner.job.goals.speed_up),
        ("llama.cpp", llama, runner.job.goals.speed_up_over_llama_cpp),
    ):
        yield at_least(f"Speed-up over {name}", ratios(rates(keel), rates(runs)), goal)
    same = keel[0].prompts() == transformers[0].prompts()
    yield Figure("Keel's and the peers' prompt ids", "equal" if same else "differ", "equal", same)


def rates(runs: Sequence[Generation]) -> list[float]:
    return [run.tokens_per_second() for run in runs]


@contextmanager
def first_rows(runner: Runner) -> Iterator[Runner]:
    """Gives a runner whose data is a temporary folder, with only the rows of one step."""
    job = runner.job
    with tempfile.TemporaryDirectory() as scratch, (runner.data / job.file).open("rb") as rows:
        Path(scratch, job.file).write_bytes(b"".join(itertools.islice(rows, job.examples_a_step)))
        yield replace(runner, data=Path(scratch))


def run_transformers(runner: Runner) -> Generation:
    job = runner.job
    script = [sys.executable, str(HERE / "transformers_worker.py")]
    inputs = [str(runner.model), str(runner.data / job.file), job.prompt_key, sampling(runner)]
    return measure_generation(f"{job.name}, transformers", script + inputs, runner.threads)


def write_gguf(runner: Runner) -> Path:
    gguf = runner.data / "model.gguf"
    if subprocess.run([*with_llama_cpp("llama_gguf.py"), runner.model, gguf]).returncode != 0:
        raise RunError(f"Converting {runner.model} to GGUF failed.")
    return gguf


def run_llama_cpp(runner: Runner, gguf: Path, prompts: list[list[int]], cache: str) -> Generation:
    command = [
        *with_llama_cpp("llama_worker.py"),
        *(str(gguf), json.dumps(prompts), sampling(runner)),
        f"--end-token={runner.model_config()['eos_token_id']}",
        f"--threads={runner.threads}",
        f"--cache={cache}",
    ]
    return measure_generation(f"{runner.job.name}, llama.cpp, {cache}", command, runner.threads)


def with_llama_cpp(script: str) -> list[str]:
    return ["env", f"PYTHONPATH={llama_package.install()}", sys.executable, str(HERE / script)]


def sampling(runner: Runner) -> str:
    assert runner.job.sampling
    return json.dumps(asdict(runner.job.sampling))
