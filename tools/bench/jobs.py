"""The work that the benchmark times, and its goals."""

from dataclasses import dataclass, field, replace

LEARNING_RATE = 1e-5
CLIP_NORM = 1.0
DPO_BETA = 0.1
LONG_RESPONSE_TOKENS = 4096


@dataclass(frozen=True)
class Sampling:
    """Keel's [sample] section. No side uses top-k or top-p."""

    responses: int = 8
    max_tokens: int = 192
    temperature: float = 1.0


@dataclass(frozen=True)
class Goals:
    # Over the peer. Without one, the peer does not run.
    speed_up: float | None = None
    share_of_peak: float | None = None
    share_of_peer_memory: float | None = None
    speed_up_over_llama_cpp: float | None = None


@dataclass(frozen=True)
class Job:
    name: str
    file: str
    prompt_key: str
    # From Keel's option to the key in the rows.
    response_keys: dict[str, str]
    keel_loss: dict[str, object]
    examples_a_step: int = 8
    goals: Goals = field(default_factory=Goals)
    keel_overrides: tuple[str, ...] = ()
    # Relative. Two sides round differently in float32, and each Adam step magnifies that.
    loss_tolerance: float = 1e-3
    # If given, the prompts go through the chat template, and the responses are sampled.
    sampling: Sampling | None = None
    # If above 0, only a LoRA adapter on all linear layers is trained, with twice this as alpha.
    lora_rank: int = 0

    def forward_passes(self) -> int:
        """A step's matmuls, in forward passes. Frozen weights need none for their own gradient."""
        return (2 if self.lora_rank else 3) + self.has_reference()

    def has_reference(self) -> bool:
        return self.keel_loss["name"] == "dpo"


# As in configs/gsm8k_sft.toml and gsm8k_dpo.toml.
LESS_MEMORY = ("trainer.micro_batch_tokens=768", "parallel.recompute=selective")

SFT = Job(
    name="sft",
    file="train.jsonl",
    prompt_key="question",
    response_keys={"response_key": "answer"},
    keel_loss={"name": "cross_entropy"},
    goals=Goals(speed_up=1.7, share_of_peak=0.90, share_of_peer_memory=0.75),
    keel_overrides=LESS_MEMORY,
)
LORA = replace(
    SFT,
    name="lora",
    lora_rank=16,
    goals=Goals(speed_up=2.5, share_of_peer_memory=0.7),
    # As in configs/gsm8k_lora.toml.
    keel_overrides=("trainer.micro_batch_tokens=1280", "parallel.recompute=selective"),
)
DPO = Job(
    name="dpo",
    file="pairs.jsonl",
    prompt_key="prompt",
    response_keys={"chosen_key": "chosen", "rejected_key": "rejected"},
    keel_loss={"name": "dpo", "beta": DPO_BETA},
    goals=Goals(speed_up=1.8, share_of_peak=0.90, share_of_peer_memory=0.75),
    keel_overrides=LESS_MEMORY,
)
GRPO = Job(
    name="grpo",
    file="rollouts.jsonl",
    prompt_key="prompt",
    response_keys={"responses_key": "responses"},
    keel_loss={"name": "grpo"},
    goals=Goals(share_of_peak=0.90),
)
LONG_DPO = replace(
    DPO,
    name="long_dpo",
    file="long_pairs.jsonl",
    examples_a_step=1,
    goals=Goals(speed_up=1.5, share_of_peer_memory=1 / 3),
    keel_overrides=("parallel.recompute=selective",),
    # The margin is a difference of sums near 50,000, which float32 holds only to 0.004.
    loss_tolerance=1e-2,
)
SCALING = replace(SFT, name="scaling", examples_a_step=32, goals=Goals(), keel_overrides=())
START = replace(SCALING, name="start", examples_a_step=1)
GROWTH = replace(SCALING, name="growth", file="ids.jsonl", examples_a_step=8)
GENERATE = Job(
    name="generate",
    file="train.jsonl",
    prompt_key="question",
    response_keys={},
    keel_loss={},
    goals=Goals(speed_up=4, speed_up_over_llama_cpp=1),
    sampling=Sampling(),
)
ONLINE = replace(
    GENERATE,
    name="online",
    keel_loss={"name": "grpo"},
    examples_a_step=2,
    goals=Goals(speed_up=3, share_of_peer_memory=0.5),
    keel_overrides=("trainer.micro_batch_tokens=512",),
)
EXPERTS = replace(SFT, name="experts", goals=Goals(speed_up=2), keel_overrides=())
BALANCED = replace(EXPERTS, name="balanced", goals=Goals(speed_up=1.5))
EXPERT_SCALING = replace(SCALING, name="expert_scaling")
WINDOW = replace(GROWTH, name="window", examples_a_step=1)
EXACT_SFT = replace(SFT, name="exact_sft", goals=Goals())
EXACT_DPO = replace(DPO, name="exact_dpo", goals=Goals())
JOBS = {
    job.name: job
    for job in (
        SFT,
        LORA,
        DPO,
        GRPO,
        GENERATE,
        ONLINE,
        LONG_DPO,
        SCALING,
        START,
        GROWTH,
        EXPERTS,
        BALANCED,
        EXPERT_SCALING,
        WINDOW,
        EXACT_SFT,
        EXACT_DPO,
    )
}
