"""What the pre-flight check found, and what it means."""

import math

from semfp.errors import InputError
from semfp.records import Record

SAMPLE_CHATS = 12  # Of each domain.
# Training reaches about this share of the gain that a perfect student would show.
_LEARNED_SHARE = 0.45
_HOPELESS_CEILING = 0.03


class DomainForecast(Record):
    name: str
    entropy_bits: float  # Of the next token, at the audit's temperature.
    ceiling: float  # The share of green tokens that a perfect student would gain.

    def describe(self, target: float) -> str:
        if self.ceiling < _HOPELESS_CEILING:
            outlook = "The model's words there are too predictable to carry a mark."
        elif _LEARNED_SHARE * self.ceiling < target:
            outlook = "It will carry a mark, but probably below the target. A higher δ would help."
        else:
            outlook = "It will carry a mark."
        return f"{self.name}: {self.entropy_bits:.1f} bits of entropy a token. {outlook}"


class Forecast(Record):
    domains: list[DomainForecast]
    target: float
    device: str
    batch_tokens: int
    recompute: bool
    memory_bytes: int
    free_memory_bytes: int
    disk_bytes: int
    seconds: float
    check_seconds: float  # Of those, for each copy's release check once it has sampled.

    def describe(self) -> list[str]:
        checkpointing = ", with gradient checkpointing" if self.recompute else ""
        return [
            *(each.describe(self.target) for each in self.domains),
            f"Estimate on {self.device}: up to {math.ceil(self.seconds / 60):,} minutes, "
            f"{self.memory_bytes / 1e9:.1f} GB of memory ({self.free_memory_bytes / 1e9:.1f} GB is "
            f"free) and {self.disk_bytes / 1e9:.1f} GB of disk, in batches of "
            f"{self.batch_tokens:,} tokens{checkpointing}.",
        ]

    def require_hope(self, free_disk_bytes: int) -> None:
        for each in self.domains:
            if each.ceiling < _HOPELESS_CEILING:
                raise InputError(each.describe(self.target))
        if self.disk_bytes > free_disk_bytes:
            raise InputError(
                f"This job needs about {self.disk_bytes / 1e9:.1f} GB of disk beside its result, "
                f"and {free_disk_bytes / 1e9:.1f} GB is free."
            )
