"""The text that a deployer trains, calibrates and is measured on."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from semfp.domains import Chat, domain_names, load_domain
from semfp.domains.catalogue import general_chats
from semfp.domains.own import LEAST_TEXTS, read_chats
from semfp.errors import InputError
from semfp.workspace import Workspace

SETS = {
    "instructions": "instructions",
    "general": "general text",
    "maths": "maths",
    "domain": "the domain",
}
_HELD_OUT = 12


@dataclass(frozen=True)
class TextSet:
    taught: list[Chat]
    held_out: list[Chat]  # For perplexity.


def load_texts(workspace: Workspace, domain: str, files: Mapping[str, Path]) -> dict[str, TextSet]:
    """`files` replace the shipped sets. "domain" is missing if the workspace has no text for it."""
    general = general_chats()
    chats = {
        "instructions": [each for each in general if each.prompt],
        "general": [each for each in general if not each.prompt],
        "maths": load_domain("maths").chats,
        "domain": load_domain(domain, workspace).chats if domain in domain_names(workspace) else [],
    }
    for name, path in files.items():
        if name not in SETS:
            raise InputError(f"There is no set of text {name!r}. Choose from: {', '.join(SETS)}.")
        chats[name] = read_chats(path)
        if len(chats[name]) < LEAST_TEXTS:
            raise InputError(f"{path.name} has {len(chats[name])} texts, and needs {LEAST_TEXTS}.")
    return {name: _split(each) for name, each in chats.items() if len(each) >= LEAST_TEXTS}


def _split(chats: list[Chat]) -> TextSet:
    shuffled = random.Random(0).sample(chats, len(chats))
    return TextSet(shuffled[_HELD_OUT:], shuffled[:_HELD_OUT])
