"""KTO and APO-zero on labelled responses."""

from trl import KTOConfig, KTOTrainer

from case import finish
from trl_trainers import TRL, build, logged


def kto(step):
    settings = dict(step.case.loss)
    name = settings["loss_type"] = settings.pop("name")
    trainer = build(step, KTOTrainer, KTOConfig, settings, ref_model=step.reference)
    # TRL gives each row the completion before it when it prepares a data set.
    examples = [
        {
            "prompt_ids": row["prompt_ids"],
            "completion_ids": row["response_ids"],
            "KL_completion_ids": step.rows[i - 1]["response_ids"],
            "label": row["label"],
        }
        for i, row in enumerate(step.rows)
    ]
    loss = trainer.compute_loss(step.model, trainer.data_collator(examples))
    names = {"chosen_reward": "rewards/chosen", "rejected_reward": "rewards/rejected"}
    metrics = logged(trainer._metrics, names | ({"kl": "kl"} if name == "kto" else {}))
    assert metrics.get("kl", 1) > 0.4, "KTO would be close to its form without a baseline"
    return finish(f"{TRL} KTOTrainer, loss_type={name}", loss, **metrics)
