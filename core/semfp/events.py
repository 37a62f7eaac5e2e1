"""What long jobs yield. The window and the command line only present these."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar


@dataclass(frozen=True)
class Event:
    """Anything that a job yields."""


Result = TypeVar("Result")
# A job does nothing until it is iterated.
Job = Generator[Event, None, Result]


def run(job: Job[Result], on_event: Callable[[Event], object] = lambda _: None) -> Result:
    """Carry a job out, and return its result."""
    with closing(job):
        while True:
            try:
                event = next(job)
            except StopIteration as end:
                result: Result = end.value
                return result
            on_event(event)


@dataclass(frozen=True)
class Progress(Event):
    """What the job is doing now. `total` is zero when it cannot be known."""

    stage: str
    done: float = 0
    total: float = 0


@dataclass(frozen=True)
class Notice(Event):
    """Something to keep in view while the job goes on."""

    text: str


@dataclass(frozen=True)
class Step(Event):
    """The start of one part of a job that has several."""

    number: int
    total: int
    title: str


@dataclass(frozen=True)
class TrainingStep(Event):
    step: int
    fraction_done: float
    seconds_left: float
    tokens: int
    watermark_loss: float
    regulariser_loss: float
    # The student's probability on green tokens, less the teacher's, in and out of the domain.
    green_gain_in_domain: float
    green_gain_elsewhere: float
