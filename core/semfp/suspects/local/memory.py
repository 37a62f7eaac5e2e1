"""Whether a model fits, and how much room is left beside it."""

from dataclasses import dataclass

import psutil

from semfp.errors import InputError

WORKING_BYTES = 400_000_000  # For the program and its scratch space.


@dataclass(frozen=True)
class Memory:
    total: int
    free: int
    gpu_free: int = 0

    @classmethod
    def now(cls, gpu_free: int = 0) -> "Memory":
        system = psutil.virtual_memory()
        return cls(system.total, system.available, gpu_free)

    def require_room(self, weight_bytes: int, name: str) -> str:
        """Says how well the model fits, or raises `InputError`."""
        needed = weight_bytes + WORKING_BYTES
        needs = f"needs about {needed / 1e9:.1f} GB"
        if needed > self.total + self.gpu_free:
            raise InputError(
                f"{name} {needs} of memory, and this computer has "
                f"{(self.total + self.gpu_free) / 1e9:.1f} GB."
            )
        if needed <= self.gpu_free:
            return f"{needs}; fits on the GPU, which has {self.gpu_free / 1e9:.1f} GB free"
        free = self.free + self.gpu_free
        fit = "fits" if needed <= free else "will be slow until other programs are closed"
        return f"{needs}; {fit}, with {free / 1e9:.1f} GB free"

    def gpu_share(self, weight_bytes: int) -> float:
        """How much of the model the GPU can hold, with a fifth more for its caches."""
        return min(1.0, max(0, self.gpu_free - WORKING_BYTES) / (1.2 * weight_bytes))

    def spare(self, weight_bytes: int) -> int:
        """Bytes for caches, where the model runs. Half is left for everything else."""
        room = self.gpu_free if self.gpu_share(weight_bytes) == 1 else self.free + self.gpu_free
        return max(0, room - weight_bytes - WORKING_BYTES) // 2
