"""The training runs on which Keel must agree with TRL."""

from dataclasses import dataclass

from schedules import Schedule

STEPS = 8
GLOBAL_BATCH = 4
BETAS = (0.9, 0.999)
EPS = 1e-8
DPO_BETA = 0.1


@dataclass(frozen=True)
class Case:
    name: str
    model: str
    rows: str
    loss: str
    lr: float
    schedule: Schedule
    weight_decay: float = 0.1
    clip_norm: float = 1.0

    def keel_config(self) -> str:
        beta = f"beta = {DPO_BETA}\n" if self.loss == "dpo" else ""
        return f"""\
# Written by tests/peer/make_expected.py. TRL's metrics are in {self.name}.expected.jsonl.

[run]
device = "cpu"
dtype = "float32"

[model]
path = "{self.model}"

[data]
train = "{self.rows}"
shuffle = false

[loss]
name = "{self.loss}"
{beta}
[trainer]
steps = {STEPS}
global_batch = {GLOBAL_BATCH}

[optimizer]
name = "adamw"
lr = {self.lr}
betas = {list(BETAS)}
eps = {EPS}
weight_decay = {self.weight_decay}
clip_norm = {self.clip_norm}
schedule = "{self.schedule.schedule}"
warmup_steps = {self.schedule.warmup_steps}
"""


CASES = (
    Case("sft", "tied", "sft.jsonl", "cross_entropy", 0.01, Schedule("cosine", warmup_steps=2)),
    Case("dpo", "tied", "pairs.jsonl", "dpo", 0.001, Schedule("linear", warmup_steps=1)),
    Case("sft_untied", "untied", "ids.jsonl", "cross_entropy", 0.005, Schedule("constant")),
    Case("sft_biased", "biased", "ids.jsonl", "cross_entropy", 0.005, Schedule("constant")),
)
