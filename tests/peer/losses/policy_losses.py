"""The losses on rollouts."""

import torch
from trl import GRPOConfig, GRPOTrainer

import verl_package
from batch import flattened, padded, padded_ids
from case import finish
from inputs import GROUP
from models import PAD_ID
from rollouts import Rollouts
from trl_trainers import TRL, build, logged

VERL_MODES = {"ppo": "vanilla", "grpo": "vanilla", "gmpo": "geo_mean"}  # The others are as in Keel.
VERL_AVERAGES = {
    "tokens": "token-mean",
    "sequence_means": "seq-mean-token-mean",
    "sequence_sums": "seq-mean-token-sum",
    "constant_length": "seq-mean-token-sum-norm",
}
NO_DUAL_CLIP = 1e9  # verl cannot turn it off.
TRL_TYPES = {"sequence_means": "grpo", "tokens": "dapo", "constant_length": "dr_grpo"}


def verl(step):
    rollouts = Rollouts(step)
    options = rollouts.options
    config = verl_config(options)
    loss, reported = verl_package.load("verl.workers.utils.losses").ppo_loss(
        config, verl_scores(step.model, rollouts.batch), verl_data(rollouts)
    )
    names = {
        "pg_loss": "actor/pg_loss",
        "clip_fraction": "actor/pg_clipfrac",
        "ppo_kl": "actor/ppo_kl",
    }
    if options["name"] in ("sapo", "gmpo", "kl_cov"):  # verl logs other quantities for these.
        del names["clip_fraction"], names["ppo_kl"]
    if options["name"] == "dppo":
        assert 0 < reported["actor/pg_clipfrac"].aggregate() < 1
    if options["dual_clip"]:
        names["dual_clip_fraction"] = "actor/pg_clipfrac_lower"
    if options["kl_coefficient"]:
        names["kl"] = "kl_loss"
    if options["entropy_bonus"]:
        names["entropy"] = "actor/entropy_loss"
    metrics = {ours: reported[theirs].aggregate() for ours, theirs in names.items()}
    version = verl_package.load("verl").__version__
    peer = f"verl {version} ppo_loss, loss_mode={config.policy_loss.loss_mode}"
    return finish(peer, loss, **metrics)


def verl_config(options):
    configs = verl_package.load("verl.workers.config")
    mode = VERL_MODES.get(options["name"], options["name"])
    if mode == "dppo":
        mode += "_" + options.get("divergence", "tv")
    policy_loss = configs.PolicyLossConfig(
        loss_mode=mode,
        kl_cov_ratio=options.get("cov_fraction", 2e-4),
        ppo_kl_coef=options.get("cov_coefficient", 0.1),
    )
    return configs.ActorConfig(
        strategy="fsdp",
        rollout_n=GROUP,
        use_dynamic_bsz=True,
        policy_loss=policy_loss,
        tau_pos=options.get("tau_positive", 1.0),
        tau_neg=options.get("tau_negative", 1.05),
        clip_ratio_low=options["clip_low"],
        clip_ratio_high=options["clip_high"],
        clip_ratio_c=options["dual_clip"] or options.get("max_ratio", NO_DUAL_CLIP),
        loss_agg_mode=VERL_AVERAGES[options["average"]],
        loss_scale_factor=options.get("average_length"),
        entropy_coeff=options["entropy_bonus"],
        use_kl_loss=options["kl_coefficient"] > 0,
        kl_loss_coef=options["kl_coefficient"],
        kl_loss_type=options["kl_estimator"],
    )


def verl_scores(model, batch):
    """As verl's engines return them: for every position of every sequence, end to end."""
    functional = verl_package.load("verl.utils.torch_functional")
    ids = padded_ids(batch.sequences())
    logits, real = model(ids).logits, ids != PAD_ID
    return {
        "log_probs": functional.logprobs_from_logits(logits, ids.roll(-1, dims=1))[real],
        "entropy": functional.entropy_from_logits(logits)[real],
    }


def verl_data(rollouts):
    prompts = padded_ids(rollouts.batch.prompts, side="left")
    responses = padded_ids(rollouts.batch.responses)
    return verl_package.load("verl.utils.tensordict_utils").get_tensordict(
        {
            "prompts": prompts,
            "responses": responses,
            "attention_mask": (torch.cat([prompts, responses], dim=1) != PAD_ID).long(),
            "response_mask": rollouts.mask,
            "old_log_probs": rollouts.old_log_probs,
            "ref_log_prob": rollouts.reference_log_probs,
            "advantages": rollouts.advantages,
        },
        {
            "dp_size": 1,
            "batch_num_tokens": int(rollouts.mask.sum()),
            "global_batch_size": len(responses),
        },
    )


def trl(step):
    rollouts = Rollouts(step)
    options = rollouts.options
    settings = trl_settings(options)
    trainer = build(step, GRPOTrainer, GRPOConfig, settings, reward_funcs=unused_reward)
    prompts = padded_ids(rollouts.batch.prompts, side="left")
    inputs = {
        "prompt_ids": prompts,
        "prompt_mask": (prompts != PAD_ID).long(),
        "completion_ids": padded_ids(rollouts.batch.responses),
        "completion_mask": rollouts.mask.long(),
        "advantages": rollouts.advantages[:, 0],
        "old_per_token_logps": rollouts.old_log_probs,
        "ref_per_token_logps": rollouts.reference_log_probs,
        "num_items_in_batch": rollouts.mask.sum(),
    }
    if "importance" in options:
        trainer.use_vllm = True  # Only the correction reads it from here on.
        inputs["sampling_per_token_logps"] = padded(flattened(step.rows, "sampler_log_probs"))
    loss = trainer.compute_loss(step.model, inputs)
    names = {}  # Only those that TRL defines as Keel does.
    if options["name"] == "grpo":
        names["clip_fraction"] = "clip_ratio/region_mean"
    if options["kl_coefficient"] and options["average"] == "tokens":
        names["kl"] = "kl"
    if options["entropy_bonus"]:
        names["entropy"] = "entropy"
    peer = (
        f"{TRL} GRPOTrainer, loss_type={settings['loss_type']}, "
        f"importance_sampling_level={settings['importance_sampling_level']}; verl's advantages"
    )
    return finish(peer, loss, **logged(trainer._metrics, names))


def trl_settings(options):
    assert options["kl_estimator"] == "k3" and not options["dual_clip"]
    assert options["average"] == "tokens" or not options["entropy_bonus"]  # A token mean in TRL.
    settings = {
        "loss_type": TRL_TYPES[options["average"]],
        "importance_sampling_level": "sequence" if options["name"] == "gspo" else "token",
        "epsilon": options["clip_low"],
        "epsilon_high": options["clip_high"],
        "beta": options["kl_coefficient"],
        "use_bias_correction_kl": False,  # By default TRL multiplies the KL by the ratio.
        "entropy_coef": options["entropy_bonus"],
        "num_generations": GROUP,
    }
    if "importance" in options:
        settings |= {
            "vllm_importance_sampling_mode": options["importance"],
            "vllm_importance_sampling_clip_min": options.get("importance_min"),
            "vllm_importance_sampling_clip_max": options["importance_max"],
        }
    settings["top_entropy_quantile"] = options.get("top_entropy_quantile", 1.0)
    if options["name"] == "sapo":
        settings["loss_type"] = "sapo"
    if "average_length" in options:
        settings["max_completion_length"] = options["average_length"]
    if options["name"] == "cispo":
        # TRL has no lower bound, and its option is the upper bound itself.
        assert options["clip_low"] == 1 and options["average"] == "tokens"
        settings |= {"loss_type": "cispo", "epsilon_high": 1 + options["clip_high"]}
    return settings


def unused_reward(**_):
    raise AssertionError("The rows hold the rewards.")
