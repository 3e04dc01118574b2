"""Times attention with a sliding window against full attention."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from comparison import Figure, at_least, speed_ups, spread, timed_seconds
from runner import Runner
from synthetic import write_random_rows

ROW_TOKENS = 4096
WINDOW_TOKENS = 512
GOAL = 3
VOCABULARY = 64
# The heads are SmolLM2's, and all else is so narrow that a step is mostly attention. The rest still
# counts on both sides, so attention itself gains more than the figure says.
SIZES = {
    "name": "mistral",
    "vocab_size": VOCABULARY,
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 4,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "head_dim": 64,
}


def window(runner: Runner, steps: int, rounds: int) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        narrow = replace(runner, data=Path(scratch), sizes=SIZES)
        lengths = {"prompt_ids": 1, "response_ids": ROW_TOKENS - 1}
        write_random_rows(narrow.data / runner.job.file, steps, lengths, VOCABULARY)
        full, windowed = [], []
        for _ in range(rounds):
            full.append(narrow.run_keel(steps, [f"model.sliding_window={ROW_TOKENS}"]))
            windowed.append(narrow.run_keel(steps, [f"model.sliding_window={WINDOW_TOKENS}"]))
    yield spread("Full attention, seconds a step", timed_seconds(full))
    yield spread(f"A window of {WINDOW_TOKENS}, seconds a step", timed_seconds(windowed))
    yield at_least("Speed-up", speed_ups(windowed, full), GOAL)
