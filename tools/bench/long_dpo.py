"""Times DPO on long responses, with the model's first layers."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from comparison import Figure
from jobs import LONG_RESPONSE_TOKENS
from peer import Choices
from runner import Runner
from speed import speed
from synthetic import write_first_layers, write_random_rows

LAYERS = 4
LENGTHS = {
    "prompt_ids": 64,
    "chosen_ids": LONG_RESPONSE_TOKENS,
    "rejected_ids": LONG_RESPONSE_TOKENS,
}


def long_dpo(runner: Runner, steps: int, rounds: int, choices: Choices) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, job = Path(scratch), runner.job
        write_first_layers(runner.model, LAYERS, folder)
        shallow = replace(runner, model=folder, data=folder)
        config, rows = shallow.model_config(), steps * job.examples_a_step
        write_random_rows(folder / job.file, rows, LENGTHS, config["vocab_size"])
        yield Figure("Layers", str(config["num_hidden_layers"]))
        yield Figure("Random tokens in a response", f"{LONG_RESPONSE_TOKENS:,}")
        yield from speed(shallow, steps, rounds, choices)
