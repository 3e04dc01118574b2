"""Preference losses and the reward model's."""

from trl import DPOConfig, DPOTrainer, RewardConfig, RewardTrainer
from trl.experimental.cpo import CPOConfig, CPOTrainer
from trl.experimental.orpo import ORPOConfig, ORPOTrainer

from batch import Batch
from case import assert_mixed, finish
from trl_trainers import TRL, build, logged

SIDES = ("chosen", "rejected")
REWARDS = {
    "accuracy": "rewards/accuracies",
    "margin": "rewards/margins",
    "chosen_reward": "rewards/chosen",
    "rejected_reward": "rewards/rejected",
}
DPO_TYPES = {"dpo": "sigmoid", "robust_dpo": "robust"}  # The others have TRL's names.


def dpo(step):
    name = step.case.loss["name"]
    loss_type = DPO_TYPES.get(name, name)
    trainer = dpo_trainer(step, loss_type)
    loss = trainer.compute_loss(step.model, trainer.data_collator(step.rows))
    metrics = logged(trainer._metrics, REWARDS)
    assert 0 < metrics["accuracy"] < 1
    if name.startswith("aot"):
        uncoupled = one_pair_at_a_time(trainer, step)
        assert abs(loss - uncoupled) > 1e-3, "sorting over the batch changes nothing"
    if name == "hinge":
        one_pair_at_a_time(trainer, step)
        margins = loss.new_tensor(trainer._metrics["train"]["rewards/margins"][1:])
        assert_mixed(margins < 1, "the hinge")
        assert (margins - 1).abs().min() > 1e-3
    return finish(f"{TRL} DPOTrainer, loss_type={loss_type}", loss, **metrics)


def conservative_dpo(step):
    """TRL's `sigmoid` ignores label smoothing. `aot` smooths, and one pair leaves it no sorting."""
    trainer = dpo_trainer(step, "aot")
    loss = one_pair_at_a_time(trainer, step)
    peer = f"{TRL} DPOTrainer, loss_type=aot, one pair at a time"
    return finish(peer, loss, **logged(trainer._metrics, REWARDS))


def dpo_with_cross_entropy(step):
    settings = {
        "loss_type": ["sigmoid", "sft"],
        "loss_weights": [1.0, step.case.loss["cross_entropy.coefficient"]],
        "beta": step.case.loss["dpo.beta"],
    }
    trainer = build(step, DPOTrainer, DPOConfig, settings, ref_model=step.reference)
    loss = trainer.compute_loss(step.model, trainer.data_collator(step.rows))
    return finish(f"{TRL} DPOTrainer, loss_type=[sigmoid, sft]", loss)


def scaled(step):
    """A sum of one loss, which has a coefficient."""
    name = step.case.loss["name"].strip("[]")
    settings = {
        "loss_type": [name],
        "loss_weights": [step.case.loss[f"{name}.coefficient"]],
        "beta": step.case.loss[f"{name}.beta"],
    }
    trainer = build(step, DPOTrainer, DPOConfig, settings, ref_model=step.reference)
    loss = trainer.compute_loss(step.model, trainer.data_collator(step.rows))
    return finish(f"{TRL} DPOTrainer, loss_type={name}", loss)


def dpo_trainer(step, loss_type):
    settings = {key: value for key, value in step.case.loss.items() if key != "name"}
    settings["loss_type"] = [loss_type]
    if "tau" in settings:
        settings["discopop_tau"] = settings.pop("tau")
    return build(step, DPOTrainer, DPOConfig, settings, ref_model=step.reference)


def one_pair_at_a_time(trainer, step):
    losses = [trainer.compute_loss(step.model, trainer.data_collator([row])) for row in step.rows]
    return sum(losses) / len(losses)


def cpo(step):
    """CPO and SimPO. TRL's default would add the NLL to SimPO too."""
    options = step.case.loss
    settings = {"beta": options["beta"], "label_smoothing": options.get("label_smoothing", 0.0)}
    if options["name"] == "simpo":
        settings |= {"loss_type": "simpo", "simpo_gamma": options["gamma"], "cpo_alpha": 0.0}
    else:
        settings |= {"loss_type": "sigmoid", "cpo_alpha": options["nll_coefficient"]}
    trainer = build(step, CPOTrainer, CPOConfig, settings | {"remove_unused_columns": False})
    peer = f"{TRL} CPOTrainer, loss_type={settings['loss_type']}"
    return without_reference(step, trainer, peer, nll=settings["cpo_alpha"] > 0)


class ResponseOnlyOrpo(ORPOTrainer):
    """ORPOTrainer's NLL covers the prompt whatever the labels say, so this takes CPOTrainer's."""

    def concatenated_forward(self, model, batch):
        *scores, _ = super().concatenated_forward(model, batch)
        return *scores, CPOTrainer.concatenated_forward(self, model, batch)[-1]


def orpo(step):
    settings = {"beta": step.case.loss["beta"], "remove_unused_columns": False}
    trainer = build(step, ResponseOnlyOrpo, ORPOConfig, settings)
    # What CPOTrainer's forward pass reads.
    trainer.loss_type, trainer.cpo_alpha = "sigmoid", 1.0
    trainer.pad_token_id = trainer.padding_value
    peer = f"{TRL} ORPOTrainer, with CPOTrainer's NLL of the response alone"
    return without_reference(step, trainer, peer, nll=True)


def without_reference(step, trainer, peer, nll):
    inputs = {
        f"{side}_{key}": value
        for side in SIDES
        for key, value in Batch.of(step.rows, f"{side}_ids").labelled().items()
    }
    loss = trainer.compute_loss(step.model, inputs)
    metrics = logged(trainer._stored_metrics, REWARDS | ({"nll": "nll_loss"} if nll else {}))
    assert 0 < metrics["accuracy"] < 1
    return finish(peer, loss, **metrics)


def reward(step):
    options = step.case.loss
    settings = {"center_rewards_coefficient": options.get("center_coefficient")}
    trainer = build(step, RewardTrainer, RewardConfig, settings)
    examples = [
        {f"{side}_ids": row["prompt_ids"] + row[f"{side}_ids"] for side in SIDES}
        | ({"margin": row[options["margin_key"]]} if "margin_key" in options else {})
        for row in step.rows
    ]
    loss = trainer.compute_loss(step.model, trainer.data_collator(examples))
    metrics = logged(trainer._metrics, {"accuracy": "accuracy", "margin": "margin"})
    assert 0 < metrics["accuracy"] < 1
    return finish(f"{TRL} RewardTrainer", loss, **metrics)
