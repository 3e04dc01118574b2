"""Cross-entropy, DFT and distillation."""

import torch
from torch.nn import functional
from trl import SFTConfig, SFTTrainer
from trl.experimental.gkd import GKDTrainer

from batch import UNSCORED, Batch, padded, padded_ids
from case import assert_mixed, finish
from trl_trainers import TRL, build, logged


def sft(step):
    options = step.case.loss
    loss_type = {"cross_entropy": "nll", "dft": "dft"}[options["name"]]
    smoothing = options.get("label_smoothing", 0.0)
    settings = {"loss_type": loss_type, "label_smoothing_factor": smoothing}
    trainer = build(step, SFTTrainer, SFTConfig, settings)
    loss = trainer.compute_loss(step.model, Batch.of(step.rows, "response_ids").labelled())
    metrics = logged(trainer._metrics, {"accuracy": "mean_token_accuracy", "entropy": "entropy"})
    assert 0 < metrics["accuracy"] < 1
    if not options.get("report_entropy"):
        del metrics["entropy"]
    if loss_type == "dft":
        del metrics["accuracy"]
    return finish(f"{TRL} SFTTrainer, loss_type={loss_type}", loss, **metrics)


def torch_cross_entropy(step):
    """Weights and the z-loss, which TRL lacks."""
    options, batch = step.case.loss, Batch.of(step.rows, "response_ids")
    logits, mask = batch.logits(step.model), batch.response_mask()
    weights = mask.double()
    if key := options.get("token_weight_key"):
        weights *= padded(row[key] for row in step.rows)
        assert_mixed(weights[mask] == 0, "a weight of 0")
    if key := options.get("row_weight_key"):
        weights *= padded([row[key]] for row in step.rows)
    losses = functional.cross_entropy(
        logits.transpose(1, 2),
        padded_ids(batch.responses),
        reduction="none",
        label_smoothing=options.get("label_smoothing", 0.0),
    )
    loss, metrics = (weights * losses).sum() / weights.sum(), {}
    if coefficient := options.get("z_loss"):
        z_loss = (weights * logits.logsumexp(-1).square()).sum() / weights.sum()
        loss, metrics = loss + coefficient * z_loss, {"z_loss": z_loss.item()}
    peer = f"torch {torch.__version__} cross_entropy and logsumexp; TRL has no such option"
    return finish(peer, loss, **metrics)


def distill(step):
    options, batch = step.case.loss, Batch.of(step.rows, "response_ids")
    betas = {"forward_kl": 0.0, "reverse_kl": 1.0, "jsd": options.get("beta", 0.5)}
    loss = GKDTrainer.generalized_jsd_loss(
        batch.logits(step.model),
        batch.logits(step.reference),
        labels=padded(batch.responses, UNSCORED, torch.long),
        beta=betas[options["divergence"]],
        temperature=options.get("temperature", 1.0),
    )
    return finish(f"{TRL} GKDTrainer.generalized_jsd_loss", loss)
