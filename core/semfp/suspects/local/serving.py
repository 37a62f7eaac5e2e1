"""How a local model is run. An audit takes the defaults, and the lab plays the deployer."""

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
    # A narrow start brings the first replies early. It is a waste if all are waited for.
    starts_narrow: bool = True


AS_ASKED = Serving()
IN_BULK = Serving(starts_narrow=False)
