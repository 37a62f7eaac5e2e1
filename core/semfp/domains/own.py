"""Making a domain from the user's files, or from a Hugging Face data set."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from semfp.domains.catalogue import domain_names, general_chats, general_prompts
from semfp.domains.domain import Chat, Domain
from semfp.errors import InputError
from semfp.events import Job, Progress
from semfp.lists.columns import Row
from semfp.lists.data_sets import data_set_rows
from semfp.lists.prompts import MAX_PROMPT_CHARACTERS, read_prompts
from semfp.lists.rows import read_rows
from semfp.watermark.reading import normalised
from semfp.workspace import Workspace

LEAST_TEXTS = 40
LEAST_PROMPTS = 10
_MOST_HELD_BACK = 1000
_MOST_UNANSWERED = 1000  # The model has to answer each of them.
_OPENING_WORDS = 15


@dataclass(frozen=True, kw_only=True)
class DomainRequest:
    name: str
    text: Sequence[Path] = ()  # Chats, or passages of plain text.
    data_set: str = ""  # An id or a folder, with an optional :configuration.
    prompts: Path | None = None  # By default, a third of the text is held back to supply them.
    neighbours: Sequence[Path] = ()  # Similar text that must not carry the mark.
    most_rows: int = 5000  # Of the data set.


def add_domain(workspace: Workspace, request: DomainRequest) -> Job[Domain]:
    name = workspace.require_unused_name(Domain, request.name)
    if name.casefold() in domain_names():
        raise InputError(f"The domain {name!r} ships with semfp. Choose another name.")
    yield Progress("Reading the domain's text")
    rows = [row for path in request.text for row in read_rows(path, "response")]
    if request.data_set:
        rows += data_set_rows(request.data_set, request.most_rows)
    listed = read_prompts(request.prompts) if request.prompts else []
    prompts = list(dict.fromkeys(map(normalised, listed)))
    if not rows:
        rows, prompts = [(prompt, "") for prompt in prompts], []
    chats = _distinct(rows)
    if not prompts:
        held_back = min(_MOST_HELD_BACK, len(chats) // 3)
        prompts = list(dict.fromkeys(_as_prompt(each) for each in chats[:held_back]))
        chats = chats[held_back:]
    asked = set(prompts)
    chats = [each for each in chats if each.prompt not in asked]
    if len(chats) < LEAST_TEXTS or len(prompts) < LEAST_PROMPTS:
        raise InputError(
            f"A domain needs {LEAST_TEXTS} texts to train on and {LEAST_PROMPTS} other prompts to "
            f"audit with. This gives {len(chats)} and {len(prompts)}."
        )
    near = [chat for path in request.neighbours for chat in read_chats(path)]
    domain = Domain(
        name=name,
        prompts=prompts,
        off_domain_prompts=general_prompts(),
        chats=[each for each in chats if each.response],
        unanswered=[each.prompt for each in chats if not each.response][:_MOST_UNANSWERED],
        general_chats=general_chats() + near,
    )
    workspace.add(domain)
    return domain


def read_chats(path: Path) -> list[Chat]:
    return [each for each in _distinct(read_rows(path, "response")) if each.response]


def describe_domain(domain: Domain) -> str:
    unanswered = f", {len(domain.unanswered):,} for the model to answer" * bool(domain.unanswered)
    return (
        f"{domain.name}: {len(domain.chats):,} texts to train on{unanswered}, and "
        f"{len(domain.prompts):,} audit prompts."
    )


def _distinct(rows: list[Row]) -> list[Chat]:
    """Spelled as replies are when scored, and in an order that does not depend on the file's."""
    trimmed = {
        tuple(normalised(text).strip()[:MAX_PROMPT_CHARACTERS] for text in row) for row in rows
    }
    chats = [Chat(prompt=prompt, response=response) for prompt, response in sorted(trimmed)]
    return random.Random(0).sample(chats, len(chats))


def _as_prompt(chat: Chat) -> str:
    return chat.prompt or " ".join(chat.response.split()[:_OPENING_WORDS])
