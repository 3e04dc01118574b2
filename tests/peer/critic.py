"""Rewrites tests/data/critic: GAE and the clipped value loss as verl computes them, in float64.

Run it with `tools/env/run.sh peer python tests/peer/critic.py`.
"""

import json
from pathlib import Path

import torch

from losses import verl_package

EXPECTED = Path(__file__).resolve().parents[1] / "data" / "critic" / "expected.json"
LENGTHS = [1, 4, 7, 3]
REWARDS = [1.0, -0.5, 0.25, 0.0]
GAMMAS_AND_LAMBDAS = [(1.0, 1.0), (1.0, 0.95), (0.9, 0.6)]
CLIP = 0.2
# One row for each response. Indexing with it lays the responses' tokens end to end.
REAL = torch.arange(max(LENGTHS)) < torch.tensor(LENGTHS)[:, None]


def case(gamma, lambda_, old_values, values):
    verl = verl_package.load("verl.trainer.ppo.core_algos")
    mask, rewards = REAL.double(), torch.zeros_like(old_values)
    for row, (length, reward) in enumerate(zip(LENGTHS, REWARDS, strict=True)):
        rewards[row, length - 1] = reward
    advantages, returns = verl.compute_gae_advantage_return(
        rewards, old_values, mask, gamma, lambda_
    )
    values = values.clone().requires_grad_()
    loss, clip_fraction = verl.compute_value_loss(
        values, returns, old_values, mask, CLIP, "token-mean"
    )
    loss.backward()
    # The clip must hold some tokens on each side, and let others that are as far out move.
    for outside in (values > old_values + CLIP, values < old_values - CLIP):
        assert set((values.grad[REAL & outside] == 0).tolist()) == {False, True}
    return {
        "gamma": gamma,
        "lambda": lambda_,
        "advantages": advantages[REAL].tolist(),
        "returns": returns[REAL].tolist(),
        "clip": CLIP,
        "loss": loss.item(),
        "clip_fraction": clip_fraction.item(),
        "gradient": values.grad[REAL].tolist(),
    }


def main():
    torch.manual_seed(0)
    old_values = 0.5 * torch.randn(REAL.shape, dtype=torch.float64)
    values = old_values + 2 * CLIP * torch.randn_like(old_values)
    expected = {
        "lengths": LENGTHS,
        "rewards": REWARDS,
        "old_values": old_values[REAL].tolist(),
        "values": values[REAL].tolist(),
        "cases": [case(*each, old_values, values) for each in GAMMAS_AND_LAMBDAS],
    }
    EXPECTED.parent.mkdir(exist_ok=True)
    EXPECTED.write_text(json.dumps(expected, indent=2) + "\n")


if __name__ == "__main__":
    main()
