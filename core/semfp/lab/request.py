"""What a user asks of the lab."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from semfp.suspects.interface import Suspect

DEFAULT_STEPS = 50
MAX_STEPS = 100_000


@dataclass(frozen=True, kw_only=True)
class LabRequest:
    fingerprint: str
    scenarios: Sequence[str] = ("quick",)  # Scenarios, groups, "quick" or "all".
    unmarked: bool = False  # Start from the unmarked model, as a control.
    again: bool = False  # Otherwise a scenario that has its result is not repeated.
    max_queries: int | None = None  # By default 1,000, and fewer for "quick" alone.
    # After a detection, go on until the paper's Z passes too, up to this many replies.
    paper_queries: int = 0
    steps: int = DEFAULT_STEPS  # Of each fine-tuning.
    texts: Mapping[str, Path] = field(default_factory=dict)  # In place of the shipped sets.
    rewriter: Suspect | None = None
    language: str = ""  # The domain's, for the rewriter. Known for the shipped domains.
    model: Path | None = None  # The marked folder, if it has moved.
    llama_cpp: Path | None = None  # A checkout, for a family that semfp cannot convert to GGUF.
