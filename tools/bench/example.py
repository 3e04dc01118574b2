"""The token ids of one row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Example:
    prompt: list[int]
    responses: list[list[int]]

    def longest_sequence(self) -> int:
        return len(self.prompt) + max(map(len, self.responses))

    def fewest_tokens(self) -> int:
        """Those that must go through the model: the prompt once, and no last token."""
        return len(self.prompt) + sum(len(response) - 1 for response in self.responses)


def in_steps(examples: Sequence[Example], size: int) -> Iterator[Sequence[Example]]:
    return (examples[i : i + size] for i in range(0, len(examples), size))
