"""From a plan's record of a suspect back to the suspect."""

from pathlib import Path

from semfp.suspects.gguf_file import GgufFile
from semfp.suspects.interface import Suspect, SuspectRecord
from semfp.suspects.openai_api import OpenAiApi


def reopen(record: SuspectRecord, credential: str | None = None) -> Suspect:
    """A record never holds a credential, so an API that needs one must be given it again."""
    if record.kind == "gguf":
        return GgufFile(Path(record.location))
    return OpenAiApi(record.location, record.details.get("Model"), credential)
