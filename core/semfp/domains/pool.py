"""Growing a private pool of audit prompts, since a public list can be blocked.

This happens before the profile is frozen, so whoever writes them cannot know a colour.
"""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable

from semfp.control import Control
from semfp.domains.domain import Domain
from semfp.events import Job, Progress
from semfp.suspects.asking import ask_all
from semfp.suspects.interface import Suspect
from semfp.watermark.profile import RequestSettings

POOL_SIZE = 1000
WRITING = RequestSettings(max_tokens=200, temperature_percent=80)
_ROUNDS = (16, 64, 64, 64, 64, 64)  # Requests in each. The first is a trial.
_LEAST_YIELD = 2  # Usable prompts for each request, below which a writer is given up on.
_EXAMPLES = 6
_LEAST_KNOWN_WORDS = 0.85
_MOST_SHARED_WORDS = 0.7
_LIST_ITEM = re.compile(r"\W*(?:\d+[.)]\s+)?[\s*\"“«]*(.*?)[\s*\"”»]*")

# Answers some prompts. It may return none at all, once it is out of time.
Writer = Callable[[list[str]], Job[list[str]]]


def grow_pool(domain: Domain, write: Writer) -> Job[Domain]:
    """The domain as it was, if the writer's prompts are of no use."""
    judge, private = _Judge(domain), list[str]()
    for requests in _ROUNDS:
        yield Progress("Writing private audit prompts", len(private), POOL_SIZE)
        replies = yield from write([_request(domain) for _ in range(requests)])
        # A reply's last line may have been cut off, but then it lacks its closing mark.
        lines = (_LIST_ITEM.fullmatch(line) for reply in replies for line in reply.splitlines())
        found = [line[1] for line in lines if line and judge.admits(line[1])]
        if len(found) < _LEAST_YIELD * requests:
            break
        private += found
        if len(private) >= POOL_SIZE:
            break
    if not private:
        return domain
    # Public prompts make up the number. If they are blocked, they merely add nothing.
    public = random.sample(domain.prompts, len(domain.prompts))[: max(0, POOL_SIZE - len(private))]
    return domain.model_copy(update={"prompts": private + public, "private_prompts": len(private)})


def connected_writer(model: Suspect, control: Control) -> Writer:
    model.describe(control)
    return lambda prompts: ask_all(
        model, prompts, WRITING, control, "Writing private audit prompts"
    )


def _request(domain: Domain) -> str:
    short = sorted(random.sample(domain.prompts, min(2 * _EXAMPLES, len(domain.prompts))), key=len)
    if random.random() < 0.5:  # Small models follow this better, and larger ones the other.
        return f'List 10 other questions that someone who asked "{short[1]}" might also ask.'
    examples = "\n".join(f"- {' '.join(each.split())}" for each in short[:_EXAMPLES])
    return (
        f"People asked an assistant these things:\n\n{examples}\n\nWrite ten new questions of the "
        "same kind, in the same language and the same field, one to a line. Do not answer them."
    )


class _Judge:
    """Admits a prompt that is whole, in the domain, made of real words, and new."""

    def __init__(self, domain: Domain) -> None:
        taught = [*domain.unanswered, *(chat.prompt for chat in domain.chats)]
        self._inside = _counted([*domain.prompts, *taught, *(c.response for c in domain.chats)])
        general = (f"{chat.prompt} {chat.response}" for chat in domain.general_chats)
        self._outside = _counted([*domain.off_domain_prompts, *general])
        self._totals = self._inside.total(), self._outside.total()
        self._seen = [set(_words(each)) for each in [*domain.prompts, *taught]]

    def admits(self, prompt: str) -> bool:
        words = _words(prompt)
        distinct = set(words)
        if not (prompt.endswith(("?", "？")) and 5 <= len(words) <= 60):
            return False
        known = sum(word in self._inside or word in self._outside for word in words)
        if known < _LEAST_KNOWN_WORDS * len(words) or len(distinct) < 0.7 * len(words):
            return False
        inside, outside = self._totals
        odds = sum(
            math.log((self._inside[word] / inside + 1e-5) / (self._outside[word] / outside + 1e-5))
            for word in words
        )
        is_new = all(
            len(distinct & each) < _MOST_SHARED_WORDS * len(distinct | each) for each in self._seen
        )
        if is_admitted := is_new and odds > len(words) / 3:
            self._seen.append(distinct)
        return is_admitted


def _words(text: str) -> list[str]:
    """Chinese and Japanese have no spaces, so each of their characters is a word."""
    return re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text.casefold())


def _counted(texts: Iterable[str]) -> Counter[str]:
    return Counter(word for text in texts for word in _words(text))
