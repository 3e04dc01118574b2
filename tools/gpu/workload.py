"""The model and the rows that both sides of the benchmark train on.

As a script, it writes them into a folder.
"""

import argparse
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from stage import write_rows


@dataclass(frozen=True)
class Workload:
    """By default, Qwen2.5-0.5B's shape, and the 524,288 tokens a step of llmq's figure."""

    layers: int = 24
    width: int = 896
    mlp_width: int = 4864
    query_heads: int = 14
    key_heads: int = 2
    vocabulary: int = 151936
    row_tokens: int = 1024
    global_batch: int = 512
    steps: int = 4

    def step_tokens(self) -> int:
        return self.global_batch * self.row_tokens

    def step_flops(self) -> int:
        """Counts matmuls, forward and backward, with only the causal half of attention."""
        key_width = self.width // self.query_heads * self.key_heads
        layer = self.width * (2 * self.width + 2 * key_width + 3 * self.mlp_width)
        attention = self.width * (self.row_tokens + 1)
        head = self.vocabulary * self.width
        return 6 * self.step_tokens() * (self.layers * (layer + attention) + head)

    def write_model(self, folder: Path) -> None:
        # They take seconds to import, and only this needs them.
        import torch
        from transformers import Qwen2Config, Qwen2ForCausalLM

        config = Qwen2Config(
            vocab_size=self.vocabulary,
            hidden_size=self.width,
            intermediate_size=self.mlp_width,
            num_hidden_layers=self.layers,
            num_attention_heads=self.query_heads,
            num_key_value_heads=self.key_heads,
            tie_word_embeddings=True,
        )
        torch.manual_seed(0)
        Qwen2ForCausalLM(config).save_pretrained(folder)

    def rows(self) -> Iterator[dict[str, list[int]]]:
        """Low ids are the likelier, so that there is something to learn and the loss moves."""
        dice = random.Random(0)
        length = self.row_tokens + 1  # The last token is only predicted.
        for _ in range(self.steps * self.global_batch):
            ids = [int(self.vocabulary ** dice.random()) - 1 for _ in range(length)]
            yield {"prompt_ids": [], "response_ids": ids}


SMALL = Workload(
    layers=2, width=32, mlp_width=48, query_heads=4, vocabulary=97, row_tokens=8, global_batch=32
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--small", action="store_true")
    args = parser.parse_args()
    work = SMALL if args.small else Workload()
    write_rows(args.folder / "rows.jsonl", work.rows())
    work.write_model(args.folder / "model")


if __name__ == "__main__":
    main()
