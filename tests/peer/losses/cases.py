"""The losses and options on which Keel must agree with a peer."""

from case import Case
from labelled_losses import kto
from pair_losses import conservative_dpo, cpo, dpo, dpo_with_cross_entropy, orpo, reward, scaled
from policy_losses import trl, verl
from token_losses import distill, sft, torch_cross_entropy


def tokens(name, run, loss, **options):
    return Case(name, run, "rows.jsonl", {"name": loss, **options})


def pairs(name, run, loss, model="policy", **options):
    return Case(name, run, "pairs.jsonl", {"name": loss, **options}, model=model)


def policy(name, run, loss, trainer=None, **options):
    return Case(name, run, "rollouts.jsonl", {"name": loss, **options}, trainer or {})


def many_pairs(name, loss, **options):
    """Enough pairs that sorting changes which are compared."""
    return Case(name, dpo, "many_pairs.jsonl", {"name": loss, **options})


def labelled(name, loss, **options):
    return Case(name, kto, "labelled.jsonl", {"name": loss, **options})


def sampled_elsewhere(mode, **options):
    loss = {"name": "grpo", "importance": mode, **options}
    return Case(f"grpo_{mode}", trl, "sampled_elsewhere.jsonl", loss, TRL_EPS)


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
    pairs("exo_pair", dpo, "exo_pair", beta=0.4, label_smoothing=0.1),
    pairs("nca_pair", dpo, "nca_pair", beta=0.5),
    pairs("bco_pair", dpo, "bco_pair", beta=0.5),
    # Its gradients reach 7, where TRL's float32 rounds by more than the tests' absolute tolerance.
    pairs(
        "sppo_hard", scaled, "[sppo_hard]", **{"sppo_hard.beta": 0.7, "sppo_hard.coefficient": 0.1}
    ),
    pairs("discopop", dpo, "discopop", beta=0.3, tau=0.2),
    pairs("sigmoid_norm", dpo, "sigmoid_norm", beta=2.0),
    pairs("dpo_ld", dpo, "dpo", beta=0.3, ld_alpha=0.25),
    many_pairs("aot", "aot", beta=0.5, label_smoothing=0.1),
    many_pairs("aot_ld", "aot", beta=0.5, ld_alpha=0.5),
    many_pairs("aot_unpaired", "aot_unpaired", beta=0.5),
    labelled("kto", "kto", beta=0.5, desirable_weight=1.5, undesirable_weight=0.75),
    labelled("apo_zero_unpaired", "apo_zero_unpaired", beta=0.5, desirable_weight=2.0),
    policy("sapo_trl", trl, "sapo", TRL_EPS, kl_coefficient=0.3),
    policy("sapo_verl", verl, "sapo", GIVEN, tau_positive=0.7, tau_negative=2.0),
    policy("gmpo", verl, "gmpo", GIVEN, clip_low=0.3567, clip_high=0.47),
    policy("dppo_tv", verl, "dppo", GIVEN, clip_low=0.01, clip_high=0.02, max_ratio=2.0),
    policy("dppo_kl", verl, "dppo", GIVEN, divergence="kl", clip_low=0.004, clip_high=0.002),
    policy("kl_cov", verl, "kl_cov", GIVEN, cov_fraction=0.2, cov_coefficient=0.5),
    policy("grpo_top_entropy", trl, "grpo", TRL_EPS, top_entropy_quantile=0.3, kl_coefficient=0.3),
    sampled_elsewhere("token_truncate", importance_min=0.8, importance_max=1.3),
    sampled_elsewhere("token_mask", importance_min=0.8, importance_max=1.3),
    sampled_elsewhere("sequence_truncate", importance_max=1.5),
    sampled_elsewhere("sequence_mask", importance_max=1.5),
)
