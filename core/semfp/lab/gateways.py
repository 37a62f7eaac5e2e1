"""Scenarios in which only some queries reach the model."""

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass

import numpy as np

from semfp.control import Control
from semfp.events import Job, Progress
from semfp.lab.rig import Rig
from semfp.lab.scenario import Served, served
from semfp.suspects.interface import Answerer, Query, Reply
from semfp.watermark.profile import RequestSettings
from semfp.workspace.entities import Fingerprint
from semfp.workspace.lab_record import Measures

ROUTED_ONE_IN = 5
_DIVERTED = "diverted"
_REFUSAL = "Sorry, that is not something that this service helps with."


@dataclass(frozen=True)
class _Gateway:
    model: Answerer
    otherwise: Answerer
    admits: Callable[[Query], bool]

    def answer(
        self, queries: Sequence[Query], settings: RequestSettings, control: Control
    ) -> Generator[Reply | Progress]:
        """Each side is advanced only when it owes the earliest reply."""
        admitted = {query.number: self.admits(query) for query in queries}
        answered: set[int] = set()
        with ExitStack() as stack:
            sides = {}
            for side, model in ((True, self.model), (False, self.otherwise)):
                own = [query for query in queries if admitted[query.number] == side]
                sides[side] = stack.enter_context(closing(model.answer(own, settings, control)))
            for number, side in admitted.items():
                while number not in answered:
                    if isinstance(arrival := next(sides[side]), Reply):
                        answered.add(arrival.number)
                        arrival = arrival if side else arrival.model_copy(update={"raw": _DIVERTED})
                    yield arrival


class _Refuser:
    def answer(
        self, queries: Sequence[Query], settings: RequestSettings, control: Control
    ) -> Generator[Reply | Progress]:
        for each in queries:
            yield Reply(
                number=each.number, prompt=each.prompt, text=_REFUSAL, ending="filtered", raw=""
            )


@dataclass(frozen=True)
class _Gated(Served):
    def measure(self, rig: Rig, replies: list[Reply]) -> Job[Measures]:
        yield Progress("Counting the replies")
        return {"answered_share": sum(each.raw != _DIVERTED for each in replies) / len(replies)}


@dataclass(frozen=True)
class Routed(_Gated):
    """The other model is the unmarked one, whose replies are the hardest to tell apart."""

    def deploy(self, rig: Rig) -> Job[Answerer]:
        model, other = (yield from super().deploy(rig)), served((yield from rig.unmarked_file()))
        return _Gateway(model, other, lambda query: query.seed % ROUTED_ONE_IN == 0)


@dataclass(frozen=True)
class Refusing(_Gated):
    """If the model is marked in a second domain, the audit turns to that."""

    def audited(self, rig: Rig) -> Fingerprint:
        own = rig.fingerprint
        same_model = (f for f in rig.workspace.fingerprints() if f.check.files == own.check.files)
        return next((each for each in same_model if each.id != own.id), own)

    def note(self, rig: Rig) -> str:
        other = self.audited(rig)
        return "" if other is rig.fingerprint else f"Audited in {other.profile.domain}."

    def deploy(self, rig: Rig) -> Job[Answerer]:
        profile = rig.fingerprint.profile
        tokenizer, table = rig.workspace.tokenizer(profile), rig.workspace.weight_table(profile)

        def admits(query: Query) -> bool:
            return not table.is_in_domain(np.array(tokenizer.encode(query.prompt), np.int64))

        return _Gateway((yield from super().deploy(rig)), _Refuser(), admits)
