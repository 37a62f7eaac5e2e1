"""How a local model is run. An audit takes the defaults, and the lab plays the deployer."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Given the previous token, it changes the next one's logits in place. It must pickle.
Bias = Callable[[int, NDArray[np.float32]], None]


@dataclass(frozen=True)
class Serving:
    system_prompt: str = ""
    after_prompt: str = ""  # Added to what the user wrote.
    prefill: str = ""  # The start of each reply, which the user does not see.
    temperature: float | None = None  # In place of the one asked for. Zero is greedy.
    bias: Bias | None = None
    # How many more replies may be under way for each that has been scored. A wide batch is
    # quicker, and a narrow one brings the first replies early and wastes less if the audit stops.
    widening: float = 4


AS_ASKED = Serving()
IN_BULK = Serving(widening=math.inf)
