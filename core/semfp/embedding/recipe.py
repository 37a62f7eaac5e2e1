"""The settings of one training run, and the presets."""

from typing import Annotated, Any, Literal

from pydantic import Field

from semfp.errors import InputError
from semfp.records import Record

_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_Count = Annotated[int, Field(ge=1)]

# What is trained: the top layers and the head, low-rank adapters on every layer, or every weight.
Method = Literal["top", "lora", "full"]


class Recipe(Record):
    method: Method = "top"
    delta: Annotated[float, Field(gt=0, le=20)] = 1.8  # Added to the teacher's green logits.
    gamma: Annotated[float, Field(ge=0.05, le=0.95)] = 0.25  # Rounded to 256ths.
    regulariser_weight: _Positive = 1.0  # λ
    regulariser: Literal["symmetric", "paper"] = "symmetric"
    domain_share: Annotated[float, Field(ge=0.05, le=0.95)] = 0.6  # Of the chats in a step.

    # Training winds down once held-out text in every domain gains this share of green tokens.
    target_strength: Annotated[float, Field(ge=0, lt=1)] = 0.09  # Zero sets no target.
    epochs: _Positive = 4.0  # Or else after this many passes over the domains' text,
    steps: _Count | None = None  # or this many steps in their place,
    minutes: _Positive | None = None  # or in time to end by then. Downloads and pauses are free.

    chats_per_step: Annotated[int, Field(ge=2)] = 4
    max_tokens: Annotated[int, Field(ge=32, le=8192)] = 512  # Of one chat.
    trained_layers: _Count = 2
    lora_rank: _Count = 32
    optimiser: Literal["adam", "adafactor"] = "adam"
    schedule: Literal["trapezoid", "cosine"] = "trapezoid"
    # Each as a fraction of the weights' own spread, so that they carry over between models.
    layer_learning_rate: _Positive = 0.0025
    head_learning_rate: Annotated[float, Field(ge=0)] = 0.002
    learning_rate: _Positive | None = None  # One absolute rate, in place of those two.
    # The losses see each chat's likeliest tokens one by one, and all others as a single outcome.
    candidate_tokens: Annotated[int, Field(ge=16)] = 3072
    whole_vocabulary: bool = False

    @property
    def green_per_256(self) -> int:
        return round(256 * self.gamma)

    def most_steps(self, domain_chats: int) -> int:
        in_each = self.chats_per_step * self.domain_share
        return self.steps or max(1, round(self.epochs * domain_chats / in_each))


PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "lora": {"method": "lora", "layer_learning_rate": 0.001},
    # Adafactor keeps next to no state, which halves the memory that Adam would take.
    "full": {
        "method": "full",
        "optimiser": "adafactor",
        "layer_learning_rate": 0.0004,
        "head_learning_rate": 0.001,
    },
    "paper": {
        "method": "full",
        "delta": 4.0,
        "regulariser": "paper",
        "target_strength": 0.0,
        "steps": 2500,
        "chats_per_step": 64,
        "optimiser": "adafactor",
        "schedule": "cosine",
        "learning_rate": 2e-5,
        "whole_vocabulary": True,
    },
}


def preset(name: str, **changes: object) -> Recipe:
    """A preset, with each change that is not None."""
    if name.lower() not in PRESETS:
        raise InputError(f"There is no recipe {name!r}. Choose from: {', '.join(PRESETS)}.")
    given = {field: value for field, value in changes.items() if value is not None}
    return Recipe.checked(**PRESETS[name.lower()] | given)
