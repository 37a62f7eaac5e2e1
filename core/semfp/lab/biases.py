"""Scenarios in which the deployer changes the logits as the model writes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from semfp.audit.reference import expectations_of
from semfp.events import Job, Progress
from semfp.files import once
from semfp.lab.rig import Rig
from semfp.lab.scenario import MadeUpSecret, Served, lacks_domain_text, served
from semfp.records import Record
from semfp.suspects.interface import Answerer, Reply
from semfp.suspects.local.serving import Serving
from semfp.watermark.colours import Colouring, previous_of, token_of
from semfp.watermark.reading import Reading, read_replies
from semfp.watermark.scorer import Scorer
from semfp.watermark.table import UNIT, PairAmounts
from semfp.workspace.lab_record import Measures

_SECOND_DELTA = 2.0
_SECOND_GREEN_PER_256 = 64
_TEXTS_COMPARED = 100
_LEAST_EXCESS = 0.1  # In nats.
_SMOOTHING = UNIT // 20


@dataclass
class _GreenBias:
    key: MadeUpSecret

    def __call__(self, previous: int, logits: NDArray[np.float32]) -> None:
        logits += np.float32(_SECOND_DELTA) * self.colouring.row(previous, len(logits))

    @cached_property
    def colouring(self) -> Colouring:
        return Colouring(bytes(self.key), _SECOND_GREEN_PER_256)


@dataclass(frozen=True)
class SecondWatermark(Served):
    def deploy(self, rig: Rig) -> Job[Answerer]:
        bias = yield from self._bias(rig)
        return served((yield from rig.released()), Serving(bias=bias))

    def measure(self, rig: Rig, replies: list[Reply]) -> Job[Measures]:
        table = rig.workspace.weight_table(rig.fingerprint.profile)
        scorer = Scorer(table, "table", (yield from self._bias(rig)).colouring)
        scorer.add(_readings(rig, ((each.prompt, each.text) for each in replies)))
        measures = yield from super().measure(rig, replies)
        return measures | {"second_watermark_z": scorer.score().paper_z}

    def _bias(self, rig: Rig) -> Job[_GreenBias]:
        def draw() -> Job[MadeUpSecret]:
            yield Progress("Drawing the deployer's key")
            return MadeUpSecret()

        return _GreenBias((yield from once(self.work(rig) / "secret.json", MadeUpSecret, draw)))


class _Excesses(Record):
    pairs: list[int]  # Sorted.
    logits: list[float]


class _Penalties:
    def __init__(self, excesses: _Excesses) -> None:
        pairs = np.array(excesses.pairs, np.int64)
        self._previous, self._tokens = previous_of(pairs), token_of(pairs)
        self._logits = np.array(excesses.logits, np.float32)

    def __call__(self, previous: int, logits: NDArray[np.float32]) -> None:
        row = slice(*self._previous.searchsorted([previous, previous + 1]))
        logits[self._tokens[row]] -= self._logits[row]


@dataclass(frozen=True)
class Suppressed(Served):
    """After arXiv 2509.26598, with the best model to compare against: the unmarked one itself."""

    def lacks(self, rig: Rig) -> str:
        return lacks_domain_text(rig)

    def terms(self, rig: Rig) -> str:
        return rig.texts_digest

    def deploy(self, rig: Rig) -> Job[Answerer]:
        bias = _Penalties((yield from self._excesses(rig)))
        return served((yield from rig.released()), Serving(bias=bias))

    def measure(self, rig: Rig, replies: list[Reply]) -> Job[Measures]:
        excesses = yield from self._excesses(rig)
        measures = yield from super().measure(rig, replies)
        return measures | {"suppressed_pairs": len(excesses.pairs)}

    def _excesses(self, rig: Rig) -> Job[_Excesses]:
        def compare() -> Job[_Excesses]:
            own = yield from _expected_pairs(rig, (yield from rig.released()))
            usual = yield from _expected_pairs(rig, (yield from rig.unmarked_file()))
            excess = np.log((own.amounts + _SMOOTHING) / (usual.at(own.pairs) + _SMOOTHING))
            kept = excess > _LEAST_EXCESS
            # The counts are of samples at this temperature, and the penalty comes before it.
            logits = excess[kept] * rig.fingerprint.profile.request.temperature
            return _Excesses(pairs=own.pairs[kept].tolist(), logits=logits.tolist())

        return once(self.work(rig) / "excesses.json", _Excesses, compare)


def _expected_pairs(rig: Rig, model: Path) -> Job[PairAmounts]:
    chats = rig.texts["domain"].taught[:_TEXTS_COMPARED]
    readings = _readings(rig, ((each.prompt, each.response) for each in chats))
    parts: list[PairAmounts] = []
    with expectations_of(model, rig.fingerprint.profile, rig.control) as expect:
        for chat, reading in zip(chats, readings, strict=True):
            yield Progress("Looking for over-produced pairs", len(parts), len(chats))
            parts.append(expect(chat.prompt or " ", reading))
    return PairAmounts.total(parts)


def _readings(rig: Rig, exchanges: Iterable[tuple[str, str]]) -> list[Reading]:
    prompts, texts = map(list, zip(*exchanges, strict=True))
    return read_replies(rig.workspace.tokenizer(rig.fingerprint.profile), prompts, texts)
