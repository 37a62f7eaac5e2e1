"""Work on a workspace in a child process, for a caller that must stay responsive.

RSA, and parsing or writing a large record, hold Python's lock for longer than a window can wait.
The keyring and the vault stay with the caller, who may have to ask for a passphrase.
"""

from collections.abc import Generator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast

from semfp.child import in_child
from semfp.events import Job
from semfp.keys.secret_store import SecretStore
from semfp.worker import Borrowed
from semfp.workspace.workspace import Workspace


def apart(workspace: Workspace, target: str, *arguments: object, **options: object) -> Job[Any]:
    """`target` is "module:function": a job or a plain call, which takes the workspace first.

    It cannot be cancelled, since a kill could leave a file half written.
    """
    call = (workspace.home, target, arguments, options)
    return in_child(f"{__name__}:serve", *call, control=None, lent=workspace.secrets)


def serve(home: Path, target: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Job[Any]:
    workspace = Workspace(home)
    workspace.secrets = cast(SecretStore, Borrowed())
    result = resolve_name(target)(workspace, *arguments, **options)
    return (yield from result) if isinstance(result, Generator) else result
