"""From a plan's record of a suspect back to the suspect."""

from pathlib import Path

from semfp.errors import InputError
from semfp.suspects.api.connection import Connection
from semfp.suspects.api.credentials import Credentials
from semfp.suspects.api.suspect import Api
from semfp.suspects.interface import Suspect, SuspectRecord
from semfp.suspects.local.gguf_file import GgufFile
from semfp.suspects.local.model_folder import ModelFolder
from semfp.suspects.transcript import Transcript
from semfp.workspace import Workspace


def reopen(workspace: Workspace, record: SuspectRecord, api_key: str | None = None) -> Suspect:
    """`api_key` replaces the one in the keyring."""
    match record.kind:
        case "gguf":
            return GgufFile(Path(record.location))
        case "folder":
            base = Path(record.reopen_with) if record.reopen_with else None
            return ModelFolder(Path(record.location), base)
        case "transcript":
            return Transcript(Path(record.location))
        case "api":
            connection = Connection.parse(record.reopen_with)
            return Api(connection, api_key, credentials=Credentials(workspace))
        case "pasted":
            raise InputError("Pasted replies cannot be added to once their score has been shown.")
        case "lab":
            raise InputError("This audit is the lab's. Run its scenario again to go on with it.")
