"""The losses and options on which Keel must agree with a peer."""

from case import Case
from pair_losses import conservative_dpo, cpo, dpo, dpo_with_cross_entropy, orpo, reward
from policy_losses import trl, verl
from token_losses import distill, sft, torch_cross_entropy


def tokens(name, run, loss, **options):
    return Case(name, run, "rows.jsonl", {"name": loss, **options})


def pairs(name, run, loss, model="policy", **options):
    return Case(name, run, "pairs.jsonl", {"name": loss, **options}, model=model)


def policy(name, run, loss, trainer=None, **options):
    return Case(name, run, "rollouts.jsonl", {"name": loss, **options}, trainer or {})


CE = "cross_entropy"
WEIGHTS = {"token_weight_key": "token_weights", "row_weight_key": "row_weight"}
CLIPS = {"clip_low": 0.15, "clip_high": 0.3}
PENALTIES = {"kl_coefficient": 0.3, "entropy_bonus": 0.05}
FULL_PPO = {**CLIPS, **PENALTIES, "dual_clip": 2.0}
CONSTANT = {"average": "constant_length", "average_length": 12}
GIVEN = {"advantages": "given"}
CENTERED = {"advantages": "centered"}
TRL_EPS = {"advantage_eps": 0.0001}

CASES = (
    tokens("cross_entropy", sft, CE, report_entropy=True),
    tokens("cross_entropy_smoothed", sft, CE, label_smoothing=0.15),
    tokens("cross_entropy_z_loss", torch_cross_entropy, CE, z_loss=0.02),
    tokens("cross_entropy_row_weights", torch_cross_entropy, CE, row_weight_key="row_weight"),
    tokens("cross_entropy_weights", torch_cross_entropy, CE, label_smoothing=0.1, **WEIGHTS),
    tokens("dft", sft, "dft"),
    tokens("distill_forward_kl", distill, "distill", divergence="forward_kl", temperature=2.0),
    tokens("distill_reverse_kl", distill, "distill", divergence="reverse_kl"),
    tokens("distill_jsd", distill, "distill", divergence="jsd", beta=0.3, temperature=0.7),
    policy("ppo", verl, "ppo"),
    policy("ppo_k3_tokens", verl, "ppo", GIVEN, **FULL_PPO),
    policy(
        "ppo_k1_sequence_means",
        verl,
        "ppo",
        {"advantage_eps": 0.1},
        kl_estimator="k1",
        average="sequence_means",
        **FULL_PPO,
    ),
    policy(
        "ppo_k2_sequence_sums",
        verl,
        "ppo",
        CENTERED,
        kl_estimator="k2",
        average="sequence_sums",
        **FULL_PPO,
    ),
    policy(
        "ppo_abs_constant_length", verl, "ppo", GIVEN, kl_estimator="abs", **CONSTANT, **FULL_PPO
    ),
    policy("grpo", trl, "grpo", TRL_EPS),
    policy("grpo_kl", trl, "grpo", TRL_EPS, kl_coefficient=0.3, **CLIPS),
    policy("grpo_dapo", trl, "grpo", TRL_EPS, average="tokens", **CLIPS, **PENALTIES),
    policy("grpo_dr_grpo", trl, "grpo", CENTERED, **CONSTANT, **CLIPS),
    policy("cispo_trl", trl, "cispo", TRL_EPS),
    policy("cispo_verl", verl, "cispo", GIVEN, clip_low=0.4, clip_high=0.5, **PENALTIES),
    policy("gspo_trl", trl, "gspo", TRL_EPS, clip_low=0.1, clip_high=0.15, kl_coefficient=0.3),
    policy("gspo_verl", verl, "gspo", clip_low=0.15, clip_high=0.1, **PENALTIES),
    pairs("dpo", dpo, "dpo", beta=0.3),
    pairs("dpo_smoothed", conservative_dpo, "dpo", beta=0.3, label_smoothing=0.2),
    pairs("robust_dpo", dpo, "robust_dpo", beta=0.4, label_smoothing=0.2),
    pairs("ipo", dpo, "ipo", beta=0.6),
    pairs("hinge", dpo, "hinge", beta=1.5),
    pairs("apo_zero", dpo, "apo_zero", beta=0.5),
    pairs("apo_down", dpo, "apo_down", beta=0.5),
    pairs("simpo", cpo, "simpo", beta=1.5, gamma=0.8, label_smoothing=0.1),
    pairs("cpo", cpo, "cpo", beta=0.2, label_smoothing=0.1, nll_coefficient=0.6),
    pairs("orpo", orpo, "orpo", beta=0.4),
    pairs("reward", reward, "reward", model="reward_model"),
    pairs(
        "reward_margin_centered",
        reward,
        "reward",
        model="reward_model",
        margin_key="margin",
        center_coefficient=0.05,
    ),
    pairs(
        "dpo_plus_cross_entropy",
        dpo_with_cross_entropy,
        "[dpo,cross_entropy]",
        **{"dpo.beta": 0.3, "cross_entropy.coefficient": 0.5},
    ),
)
