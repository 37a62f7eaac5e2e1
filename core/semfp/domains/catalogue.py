"""The domains that ship with the app, and those that a workspace has added."""

from importlib.resources import files
from pathlib import Path

from semfp.domains.domain import Chat, Domain
from semfp.errors import InputError
from semfp.workspace import Workspace

_PACKS = Path(str(files("semfp_resources"))) / "domains"


def domain_names(workspace: Workspace | None = None) -> list[str]:
    shipped = sorted(path.parent.name for path in _PACKS.glob("*/neighbours.jsonl"))
    return shipped + (workspace.names(Domain) if workspace else [])


def load_domain(name: str, workspace: Workspace | None = None) -> Domain:
    known = domain_names(workspace)
    name = name.strip().casefold()
    if name not in map(str.casefold, known):
        raise InputError(f"There is no domain {name!r}. Choose from: {', '.join(known)}.")
    if workspace and name not in domain_names():
        return workspace.one(Domain, name)
    pack = _PACKS / name
    return Domain(
        name=name,
        prompts=_lines(pack / "prompts.txt"),
        off_domain_prompts=general_prompts() + _lines(pack / "neighbour-prompts.txt"),
        chats=_chats(*sorted(pack.glob("training/*.jsonl"))),
        general_chats=general_chats() + _chats(pack / "neighbours.jsonl"),
    )


def general_prompts() -> list[str]:
    return _lines(_PACKS / "general" / "prompts.txt")


def general_chats() -> list[Chat]:
    return _chats(*sorted(_PACKS.glob("general/training/*.jsonl")))


def _lines(path: Path) -> list[str]:
    return [line for line in path.read_text("utf-8").split("\n") if line]


def _chats(*paths: Path) -> list[Chat]:
    return [Chat.parse(line) for path in paths for line in _lines(path)]
