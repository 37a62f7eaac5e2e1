"""What this computer offers semfp. Nothing here is secret, so it can go into a bug report."""

import platform
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import semfp
from semfp.child import Child
from semfp.control import Control
from semfp.edition import NO_TRAINING, can_train
from semfp.errors import SemfpError
from semfp.events import Job, Progress
from semfp.keys.os_keyring import OsKeyring
from semfp.suspects.local.memory import Memory
from semfp.transfer.backup import describe_backups
from semfp.workspace import Workspace

_LOW_DISK_BYTES = 2_000_000_000

State = Literal["Fine", "Note", "Fault"]


@dataclass(frozen=True)
class Check:
    subject: str
    state: State
    finding: str

    def __str__(self) -> str:
        return f"{self.state:<6}{self.subject}: {self.finding}"


def diagnose(workspace: Workspace, control: Control | None = None) -> Job[list[Check]]:
    def ask(target: str) -> tuple[State, str]:
        with Child(target, control=control or Control()) as child:
            return "Fine", next(child)

    probes: dict[str, Callable[[], tuple[State, str]]] = {
        "Version": _version,
        "Workspace": lambda: _storage(workspace),
        "Keyring": _keyring,
        "Backups": lambda: ("Note", describe_backups(workspace) or "There is nothing to back up."),
        "llama.cpp": lambda: ask("semfp.suspects.local.llama:describe_build"),
        "Training": lambda: (
            ask("semfp.embedding.model_folder:describe_device")
            if can_train()
            else ("Note", NO_TRAINING)
        ),
    }
    checks: list[Check] = []
    for subject, probe in probes.items():
        yield Progress(f"Checking: {subject}", len(checks), len(probes))
        try:
            checks.append(Check(subject, *probe()))
        except (SemfpError, OSError, RuntimeError) as error:  # A broken install raises the last.
            checks.append(Check(subject, "Fault", str(error).strip().splitlines()[-1]))
    return checks


def _version() -> tuple[State, str]:
    memory = Memory.now()
    return "Fine", (
        f"{semfp.SOFTWARE}, with Python {platform.python_version()} on {platform.platform()}; "
        f"{memory.free / 1e9:.1f} of {memory.total / 1e9:.1f} GB of memory is free."
    )


def _storage(workspace: Workspace) -> tuple[State, str]:
    with workspace.database.reading() as connection:
        (result,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if result != "ok":
        return "Fault", f"{workspace.database.path} is damaged. Restore it from a backup."
    free = shutil.disk_usage(workspace.home).free
    state: State = "Fine" if free > _LOW_DISK_BYTES else "Note"
    return state, f"{workspace.home} is intact, and its disk has {free / 1e9:.1f} GB free."


def _keyring() -> tuple[State, str]:
    if not (keyring := OsKeyring.find()):
        return "Note", "There is none that encrypts, so secrets go in a vault with a passphrase."
    keyring.get("diagnostics")  # It raises if the keyring stays locked.
    return "Fine", f"Secrets go in {keyring.name}."
