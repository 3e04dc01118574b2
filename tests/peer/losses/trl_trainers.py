"""Builds TRL's trainers, to call their `compute_loss` on rows of ids."""

import huggingface_hub.constants
import trl
from datasets import Dataset
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from tokenizers.pre_tokenizers import Whitespace
from transformers import PreTrainedTokenizerFast

from models import PAD_ID, VOCABULARY

huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True  # TRL reports each trainer it builds.

TRL = f"TRL {trl.__version__}"


def build(step, trainer_class, config_class, options, **arguments):
    """A trainer insists on a tokenizer and a data set. Neither reaches the loss."""
    words = Tokenizer(WordLevel({f"t{i}": i for i in range(VOCABULARY)}, unk_token="t1"))
    words.pre_tokenizer = Whitespace()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token=f"t{PAD_ID}", bos_token="t1", eos_token="t2"
    )
    row = {"prompt": "t3", "completion": " t4", "chosen": " t4", "rejected": " t5"}
    if trainer_class is trl.KTOTrainer:
        row = {"prompt": "t3", "completion": " t4", "label": True}
    config = config_class(
        output_dir=str(step.scratch),
        use_cpu=True,
        bf16=False,
        activation_checkpointing=False,
        **options,
    )
    trainer = trainer_class(
        model=step.model,
        args=config,
        train_dataset=Dataset.from_list([row]),
        processing_class=tokenizer,
        **arguments,
    )
    trainer.model.train()
    trainer.current_gradient_accumulation_steps = 1  # Set by the training loop.
    return trainer


def logged(metrics, names):
    """The means of what a trainer has stored for its log, under Keel's names."""
    stored = metrics["train"]
    return {ours: sum(stored[theirs]) / len(stored[theirs]) for ours, theirs in names.items()}
