"""The options that name a suspect, which several commands share."""

import os
from pathlib import Path
from typing import Any

from semfp.errors import InputError
from semfp.lists.files import read_text
from semfp.suspects.api.connection import Connection, Pace
from semfp.suspects.api.credentials import Credentials
from semfp.suspects.api.curl import template_from_curl
from semfp.suspects.api.suspect import Api
from semfp.suspects.interface import Suspect
from semfp.suspects.local.discovery import local_suspect
from semfp.suspects.local.serving import IN_BULK
from semfp.suspects.transcript import Transcript
from semfp.workspace import Workspace


def api_key() -> str | None:
    return os.environ.get("SEMFP_API_KEY")


def open_suspect(
    workspace: Workspace, options: dict[str, Any], pace: Pace | None = None
) -> Suspect:
    """`options` are a command's, by the names in its signature."""
    gguf, folder, base, transcript, curl = (
        Path(options[name]) if options[name] else None
        for name in ("gguf", "folder", "base", "transcript", "curl")
    )
    if sum(map(bool, [gguf, folder, transcript, curl, options["api"] or options["service"]])) != 1:
        raise InputError("Name one suspect: --gguf, --folder, --api, --curl or --transcript.")
    if folder and not folder.expanduser().is_dir():
        raise InputError(f"{folder} is not a folder.")
    if base and not folder:
        raise InputError("--base goes with --folder.")
    if path := gguf or folder:
        return local_suspect(path, base)
    if transcript:
        return Transcript(transcript)
    secrets: dict[str, str] = {}
    if curl:
        template, secrets = template_from_curl(read_text(curl))
        connection = Connection.to_endpoint(template, options["reply_path"], pace)
    else:
        connection = Connection.to_service(
            options["api"], options["service"], options["api_model"], options["provider"], pace
        )
    return Api(connection, api_key(), secrets=secrets, credentials=Credentials(workspace))


def open_model(workspace: Workspace, place: str, api_model: str) -> Suspect:
    """A file, a folder or a URL, for a model that helps rather than one under suspicion."""
    if "://" not in place:
        return local_suspect(Path(place), serving=IN_BULK)
    connection = Connection.to_service(place, model=api_model)
    return Api(connection, api_key(), credentials=Credentials(workspace))
