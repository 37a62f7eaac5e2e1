"""Asking a model some prompts outside any audit."""

import random
from collections.abc import Sequence

from semfp.control import Control
from semfp.events import Job, Progress
from semfp.suspects.interface import Answerer, Query, Reply
from semfp.watermark.profile import RequestSettings


def ask_all(
    model: Answerer, prompts: Sequence[str], settings: RequestSettings, control: Control, stage: str
) -> Job[list[str]]:
    """The replies, in the order of the prompts."""
    queries = [Query(n, each, random.getrandbits(31)) for n, each in enumerate(prompts, 1)]
    texts: dict[int, str] = {}
    for arrival in model.answer(queries, settings, control) if queries else ():
        if isinstance(arrival, Reply):
            texts[arrival.number] = arrival.text
        yield Progress(stage, len(texts), len(queries))
    return [texts[query.number] for query in queries]
