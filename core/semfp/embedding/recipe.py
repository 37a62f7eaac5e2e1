"""The settings of one training run."""

from typing import Annotated

from pydantic import Field

from semfp.records import Record

_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Recipe(Record):
    delta: Annotated[float, Field(gt=0, le=20)] = 2.0  # Added to the teacher's green logits.
    regulariser_weight: _Positive = 1.0  # λ
    # The whole job ends within `minutes`, or after `epochs` passes over the domain's text if that
    # comes first. Downloads and pauses do not count.
    minutes: _Positive | None = None
    epochs: _Positive = 6.0
    trained_layers: Annotated[int, Field(ge=1)] = 2
    # Each as a fraction of the weights' own spread, so that they carry over between models.
    layer_learning_rate: _Positive = 0.004
    head_learning_rate: Annotated[float, Field(ge=0)] = 0.005
    # The losses see each chat's likeliest tokens one by one, and all others as a single outcome.
    candidate_tokens: Annotated[int, Field(ge=16)] = 3072
