"""What passes between a job and its training process, apart from events."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from semfp.child import Child
from semfp.control import Control
from semfp.embedding.recipe import Recipe
from semfp.events import Event
from semfp.watermark.profile import Profile


@dataclass(frozen=True)
class Task:
    """One copy to train. It may cross a network, so it holds no secret."""

    model: Path
    work: Path
    copy: Path  # For its checkpoints, and then the marked model.
    recipe: Recipe
    profiles: dict[str, Profile]  # By fingerprint id, in the order of the domains.


@dataclass(frozen=True)
class Trained:
    device: str
    steps: int
    tokens: int
    seconds: float
    strengths: list[float]


@dataclass(frozen=True)
class Answer:
    value: Any


class RemoteWorkshop(Child):
    """A `Workshop` in a child process, which alone imports torch."""

    def __init__(self, recipe: Recipe, batch_tokens: int | None, control: Control) -> None:
        super().__init__("semfp.embedding.workshop:serve", recipe, batch_tokens, control=control)
        self._has_started = False

    def call(self, method: str, *arguments: object) -> Generator[Event, None, Any]:
        if not self._has_started:
            self._has_started = True
            self.send()
        message = self.send((method, arguments))
        while not isinstance(message, Answer):
            yield message
            message = self.send()
        return message.value
