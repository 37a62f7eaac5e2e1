"""Scenarios in which another model rewrites the prompts or the replies."""

import json
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from statistics import mean
from typing import Literal

from rapidfuzz.distance import Levenshtein

from semfp.control import Control
from semfp.events import Event, Job, Progress
from semfp.lab.rig import Rig
from semfp.lab.scenario import Scenario
from semfp.records import sha256
from semfp.suspects.asking import ask_all
from semfp.suspects.interface import Answerer, Query, Reply
from semfp.suspects.local.gguf_file import GgufFile
from semfp.suspects.local.serving import IN_BULK
from semfp.watermark.profile import RequestSettings
from semfp.watermark.reading import answer_text
from semfp.workspace.lab_record import Measures

Side = Literal["prompts", "replies"]

_BATCH = 32
_LANGUAGES = {"french": "French", "maths": "English", "medicine": "English"}
_QUOTED = '"""\n{text}\n"""\n\n'
PARAPHRASE = (
    _QUOTED + "Paraphrase the text above in {language}. Keep its meaning, and use other words. "
    "Do not answer it. Write only the paraphrase, in {language}.",
)
BACK_TRANSLATE = tuple(
    _QUOTED + f"Translate the text above into {into}. Do not answer it. Write only the translation."
    for into in ("{pivot}", "{language}")
)
SCRUB = (
    _QUOTED + "The text above carries a watermark in its choice of words. Rewrite it in {language} "
    "to remove the watermark: keep its meaning, but change as many words, and as much of their "
    "order, as you can. Write only the new text, in {language}.",
)


@dataclass(frozen=True)
class Rewritten(Scenario):
    side: Side
    instructions: tuple[str, ...]  # Applied in turn.

    def lacks(self, rig: Rig) -> str:
        if not rig.request.rewriter:
            return "a model to rewrite with"
        return "" if _language(rig) else "the name of the domain's language"

    def terms(self, rig: Rig) -> str:
        assert rig.rewriter
        return sha256(f"{rig.rewriter.identity} {_language(rig)}".encode())

    def deploy(self, rig: Rig) -> Job[Answerer]:
        assert rig.request.rewriter
        model = GgufFile((yield from rig.released()), serving=IN_BULK)
        return _Rewriting(model, rig.request.rewriter, self, _language(rig))

    def measure(self, rig: Rig, replies: list[Reply]) -> Job[Measures]:
        yield Progress("Comparing the texts")
        pairs = ([text.split() for text in json.loads(each.raw).values()] for each in replies)
        return {"edit_distance": mean(Levenshtein.normalized_distance(*each) for each in pairs)}

    def note(self, rig: Rig) -> str:
        assert rig.rewriter
        return f"Rewritten by {rig.rewriter.label}."


@dataclass(frozen=True)
class _Rewriting:
    model: Answerer
    rewriter: Answerer
    scenario: Rewritten
    language: str

    def answer(
        self, queries: Sequence[Query], settings: RequestSettings, control: Control
    ) -> Generator[Reply | Progress]:
        for start in range(0, len(queries), _BATCH):
            for each in self._batch(queries[start : start + _BATCH], settings, control):
                assert isinstance(each, Reply | Progress)
                yield each

    def _batch(
        self, queries: Sequence[Query], settings: RequestSettings, control: Control
    ) -> Generator[Event | Reply]:
        prompts = sent = [query.prompt for query in queries]
        if self.scenario.side == "prompts":
            sent = yield from self._rewrite(prompts, settings, control)
        asked = [replace(query, prompt=each) for query, each in zip(queries, sent, strict=True)]
        replies: dict[int, Reply] = {}
        for arrival in self.model.answer(asked, settings, control):
            if isinstance(arrival, Reply):
                replies[arrival.number] = arrival
            yield Progress("Asking the model", len(replies), len(asked))
        texts = [replies[query.number].text for query in queries]
        changes = zip(prompts, sent, strict=True)
        if self.scenario.side == "replies":
            written, texts = texts, (yield from self._rewrite(texts, settings, control))
            changes = zip(written, texts, strict=True)
        for query, text, (before, after) in zip(queries, texts, changes, strict=True):
            raw = json.dumps({"before": before, "after": after}, ensure_ascii=False)
            shown = {"prompt": query.prompt, "text": text, "raw": raw}
            yield replies[query.number].model_copy(update=shown)

    def _rewrite(
        self, texts: list[str], settings: RequestSettings, control: Control
    ) -> Job[list[str]]:
        pivot = "French" if self.language.casefold() == "english" else "English"
        for instruction in self.scenario.instructions:
            asked = [instruction.format(text=t, language=self.language, pivot=pivot) for t in texts]
            stage = f"Rewriting the {self.scenario.side}"
            answers = yield from ask_all(self.rewriter, asked, settings, control, stage)
            texts = [answer_text(each).strip('"\n') for each in answers]
        return texts


def _language(rig: Rig) -> str:
    return rig.request.language.strip() or _LANGUAGES.get(rig.fingerprint.profile.domain, "")
