"""Keel's learning-rate schedules, as transformers names and computes them."""

from dataclasses import asdict, dataclass

import torch
from transformers import get_scheduler


@dataclass(frozen=True)
class Schedule:
    """The fields are Keel's options; None leaves one out."""

    schedule: str
    warmup_steps: int = 0
    final_lr_fraction: float = 0.0
    decay_steps: int | None = None

    def options(self) -> dict[str, object]:
        return {key: value for key, value in asdict(self).items() if value is not None}

    def in_transformers(self) -> tuple[str, dict[str, object]]:
        """The scheduler's name and its own arguments."""
        match self.schedule, self.final_lr_fraction:
            case "constant", 0.0:
                return "constant_with_warmup", {}
            case "linear" | "cosine", 0.0:
                return self.schedule, {}
            case "cosine", fraction:
                return "cosine_with_min_lr", {"min_lr_rate": fraction}
            case "wsd", 0.0:
                decay = {"num_decay_steps": self.decay_steps, "decay_type": "linear"}
                return "warmup_stable_decay", decay
        raise ValueError(f"transformers has no scheduler for {self}")

    def rates(self, steps: int) -> list[float]:
        """The rate used in each step, at a peak of 1."""
        optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
        name, arguments = self.in_transformers()
        scheduler = get_scheduler(name, optimizer, self.warmup_steps, steps, arguments)
        rates = []
        for _ in range(steps):
            rates.append(scheduler.get_last_lr()[0])
            optimizer.step()
            scheduler.step()
        return rates
