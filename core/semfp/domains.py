"""The domains that ship with the app: prompts to audit with, and text to train on."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from semfp.errors import InputError
from semfp.records import Record

_PACKS = Path(str(files("semfp_resources"))) / "domains"


class Chat(Record):
    prompt: str
    response: str


@dataclass(frozen=True)
class Domain:
    name: str
    prompts: list[str]  # For audits. Training never sees them.
    off_domain_prompts: list[str]  # For the control that should find nothing.
    chats: list[Chat]
    general_chats: list[Chat]  # Where the model must not change, near neighbours included.


def domain_names() -> list[str]:
    return sorted(path.parent.name for path in _PACKS.glob("*/neighbours.jsonl"))


def load_domain(name: str) -> Domain:
    if name.lower() not in domain_names():
        raise InputError(f"There is no domain {name!r}. Choose from: {', '.join(domain_names())}.")
    pack, general = _PACKS / name.lower(), _PACKS / "general"
    return Domain(
        name=pack.name,
        prompts=_lines(pack / "prompts.txt"),
        off_domain_prompts=_lines(general / "prompts.txt"),
        chats=_chats(*sorted(pack.glob("training/*.jsonl"))),
        general_chats=_chats(*sorted(general.glob("training/*.jsonl")), pack / "neighbours.jsonl"),
    )


def _lines(path: Path) -> list[str]:
    return [line for line in path.read_text("utf-8").split("\n") if line]


def _chats(*paths: Path) -> list[Chat]:
    return [Chat.parse(line) for path in paths for line in _lines(path)]
