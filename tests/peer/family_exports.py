"""Checks that transformers loads each family's export, and gives it the logits that Keel does.

Keel trains each tiny model, samples from it, and reports each token's log-probability. Run this
from the checkout's root, with `make test-exports`.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import transformers

from family_configs import CONFIGS, DECODER

DATA = Path("tests/data").resolve()
TOLERANCE = 1e-4
JOB = f"""
data.train = "{DATA}/losses/rows.jsonl"
trainer.steps = 2
optimizer.lr = 0.01
parallel.tp = 2
"""
NEW_WEIGHTS = (
    "smollm3",
    "granite",
    "olmo2",
    "olmo3",
    "phi3",
    "gemma2",
    "gemma3_text",
    "qwen3_moe",
    "mixtral",
    "olmoe",
)


def keel(*arguments):
    command = [sys.argv[1], *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def largest_gap(model, sampled):
    """Runs each prefix by itself, since LongRoPE depends on its length."""
    gaps = []
    for response, log_probs in zip(sampled["responses_ids"], sampled["old_log_probs"], strict=True):
        for done, (token, log_prob) in enumerate(zip(response, log_probs, strict=True)):
            logits = model(torch.tensor([sampled["prompt_ids"] + response[:done]])).logits[0, -1]
            gaps.append(abs(logits.log_softmax(0)[token].item() - log_prob))
    return max(gaps)


def check(label, overrides):
    with tempfile.TemporaryDirectory() as scratch:
        config, run, export = (Path(scratch, name) for name in ("job.toml", "run", "export"))
        config.write_text(JOB)
        keel("train", config, f"run.dir={run}", *overrides)
        keel("export", run, export)
        model, report = transformers.AutoModelForCausalLM.from_pretrained(
            export,
            attn_implementation="eager",
            experts_implementation="eager",
            output_loading_info=True,
        )
        assert not any(report.values()), report
        sampling = ("sample.responses=3", "sample.max_tokens=12", "parallel.tp=1")
        lines = keel("generate", config, f"model.path={run}", *sampling).splitlines()
        gap = max(largest_gap(model, json.loads(line)) for line in lines)
    print(f"{label}: log-probabilities are off by {gap:.1e}")
    assert gap < TOLERANCE


def main():
    torch.set_grad_enabled(False)
    transformers.logging.disable_progress_bar()
    for name in CONFIGS:
        check(name, [f"model.path={DATA}/architectures/{name}"])
    sizes = {key: value for key, value in DECODER.items() if not key.endswith("_token_id")}
    for name in NEW_WEIGHTS:
        keys = sizes | {"name": name, "initializer_range": 0.3}
        if name == "qwen3_moe":
            keys |= {"num_experts": 9, "moe_intermediate_size": 4}
        check(f"{name} from new weights", [f"model.{key}={value}" for key, value in keys.items()])


if __name__ == "__main__":
    main()
