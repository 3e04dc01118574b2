"""What both peers' policy losses are given, and a check that each branch of a loss is taken."""

import numpy as np
import torch

import verl_package
from batch import Batch, flattened, padded
from case import assert_mixed

# Keel's defaults.
COMMON = {
    "clip_low": 0.2,
    "clip_high": 0.2,
    "dual_clip": 0.0,
    "entropy_bonus": 0.0,
    "kl_coefficient": 0.0,
    "kl_estimator": "k3",
}
DEFAULTS = {
    "ppo": {"average": "tokens"},
    "grpo": {"average": "sequence_means"},
    "cispo": {"average": "tokens", "clip_low": 1.0, "clip_high": 4.0},
    "gspo": {"average": "sequence_means"},
    "sapo": {"average": "sequence_means"},
    "gmpo": {"average": "sequence_means"},
    "dppo": {"average": "tokens", "max_ratio": 20.0},
    "kl_cov": {"average": "tokens"},
}


class Rollouts:
    """The tensors have a row for each response and a column for each of its tokens."""

    def __init__(self, step):
        self.options = COMMON | DEFAULTS[step.case.loss["name"]] | step.case.loss
        self.batch = Batch.of_groups(step.rows)
        self.mask = self.batch.response_mask()
        self.old_log_probs = padded(flattened(step.rows, "old_log_probs"))
        self.reference_log_probs = self.batch.log_probs(step.reference)
        self.advantages = advantages(step.rows, self.mask, step.case.trainer)
        self.check_branches(self.batch.log_probs(step.model).detach())

    def check_branches(self, log_probs):
        options, mask = self.options, self.mask
        log_ratio = (log_probs - self.old_log_probs) * mask
        if options["name"] == "gspo":
            log_ratio = (log_ratio.sum(-1) / mask.sum(-1)).unsqueeze(-1).expand_as(mask)
        ratio, advantage = log_ratio.exp()[mask], self.advantages[mask]
        low, high = 1 - options["clip_low"], 1 + options["clip_high"]
        bounds = [bound for bound in (low, high, options["dual_clip"]) if bound > 0]
        if options["name"] == "gmpo":
            bounds = [np.exp(-options["clip_low"]), np.exp(options["clip_high"])]
        if options["name"] in ("sapo", "dppo", "kl_cov"):
            bounds = []
        for bound in bounds:
            assert (ratio - bound).abs().min() > 1e-3, f"a ratio is on the kink at {bound}"
            assert_mixed(ratio[advantage > 0] > bound, f"ratio > {bound} with an advantage")
            assert_mixed(ratio[advantage < 0] > bound, f"ratio > {bound} with a disadvantage")
        gap = (self.reference_log_probs - log_probs)[mask]
        assert_mixed(gap > 0, "a reference above the policy")
        assert gap.abs().min() > 1e-3, "a token is on the kink of the `abs` estimator"
        assert (gap.exp() - gap - 1).max() < 10, "verl would clamp k3, and TRL would not"


def advantages(rows, mask, options):
    kind = options.get("advantages", "group")
    if kind == "given":
        return padded(flattened(rows, "advantages"))
    assert any(len(set(row["rewards"])) == 1 for row in rows)
    values, _ = verl_package.load("verl.trainer.ppo.core_algos").compute_grpo_outcome_advantage(
        torch.tensor(flattened(rows, "rewards"), dtype=torch.float64).unsqueeze(-1),
        mask,
        index=np.array([i for i, row in enumerate(rows) for _ in row["rewards"]]),
        epsilon=options.get("advantage_eps", 1e-6),
        norm_adv_by_std_in_grpo={"group": True, "centered": False}[kind],
    )
    return values
