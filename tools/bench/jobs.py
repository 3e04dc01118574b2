"""The work that both sides of the benchmark do."""

from dataclasses import dataclass

GLOBAL_BATCH = 8
LEARNING_RATE = 1e-5
CLIP_NORM = 1.0
DPO_BETA = 0.1


@dataclass(frozen=True)
class Job:
    name: str
    file: str
    prompt_key: str
    # From Keel's option to the key in the rows.
    response_keys: dict[str, str]
    keel_loss: dict[str, object]


SFT = Job(
    name="sft",
    file="train.jsonl",
    prompt_key="question",
    response_keys={"response_key": "answer"},
    keel_loss={"name": "cross_entropy"},
)
DPO = Job(
    name="dpo",
    file="pairs.jsonl",
    prompt_key="prompt",
    response_keys={"chosen_key": "chosen", "rejected_key": "rejected"},
    keel_loss={"name": "dpo", "beta": DPO_BETA},
)
JOBS = {job.name: job for job in (SFT, DPO)}
