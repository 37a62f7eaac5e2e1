"""How likely a GGUF file finds some text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from semfp.control import Control
from semfp.domains import Chat
from semfp.events import Job, Progress
from semfp.suspects.local.llama_child import LlamaChild


@dataclass(frozen=True)
class Text:
    ending: str  # What is scored.
    opening: str = ""
    is_chat: bool = False  # The opening is a prompt, and goes in the chat template.

    @classmethod
    def of(cls, chat: Chat) -> "Text":
        return cls(chat.response, chat.prompt, bool(chat.prompt))


@dataclass(frozen=True)
class Loss:
    nats: float
    tokens: int

    @property
    def per_token(self) -> float:
        return self.nats / max(1, self.tokens)


def losses(path: Path, texts: Sequence[Text], control: Control, stage: str) -> Job[list[Loss]]:
    found: list[Loss] = []
    with LlamaChild("semfp.lab.likelihood_worker:score", path, control=control) as child:
        for text in texts:
            yield Progress(stage, len(found), len(texts))
            found.append(child.send(text))
    return found


def perplexities(path: Path, sets: Sequence[Sequence[Chat]], control: Control) -> Job[list[float]]:
    texts = [Text.of(chat) for chats in sets for chat in chats]
    found = iter((yield from losses(path, texts, control, "Measuring perplexity")))
    return [_perplexity([next(found) for _ in chats]) for chats in sets]


def _perplexity(found: list[Loss]) -> float:
    total = Loss(sum(each.nats for each in found), sum(each.tokens for each in found))
    return math.exp(min(total.per_token, 100))
