"""Scores text with llama.cpp. Runs in a child process."""

from collections.abc import Generator
from pathlib import Path

import numpy as np

from semfp.errors import SuspectError
from semfp.lab.likelihood import Loss, Text
from semfp.suspects.local.llama import Context, Model, Span, common_length
from semfp.suspects.local.sampling import DAMAGED, unnormalised_probabilities

_OPENING_TOKENS = 768
_ENDING_TOKENS = 256


def score(path: Path, repack: bool) -> Generator[Loss | None, Text]:
    model, cells = Model(path, repack=repack), _OPENING_TOKENS + _ENDING_TOKENS
    context = Context(model, sequences=1, cells=cells, batch_tokens=cells, outputs=_ENDING_TOKENS)
    context.warm_up()
    cached: list[int] = []
    answer = None
    while True:
        opening, ending = _tokens(model, (yield answer))
        if not opening or not ending:
            answer = Loss(0, 0)
            continue
        position = common_length(cached, opening[:-1])  # A question is read once for its choices.
        context.forget(0, position)
        cached = opening
        unread = [*opening[position:], *ending[:-1]]
        logits = context.decode([Span(0, position, unread, len(ending))])
        own = logits[np.arange(len(ending)), ending] - logits.max(1)
        nats = float((np.log(unnormalised_probabilities(logits, 1).sum(1)) - own).sum())
        if not np.isfinite(nats):
            raise SuspectError(DAMAGED)
        answer = Loss(nats, len(ending))


def _tokens(model: Model, text: Text) -> tuple[list[int], list[int]]:
    if not text.opening:
        tokens = model.text_tokens(text.ending)
        return tokens[:1], tokens[1:][:_ENDING_TOKENS]
    opening = (model.prompt_tokens if text.is_chat else model.text_tokens)(text.opening)
    gap = "\n" if text.is_chat and not model.template else ""
    return opening[-_OPENING_TOKENS:], model.tokenize(gap + text.ending)[:_ENDING_TOKENS]
