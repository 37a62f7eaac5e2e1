"""Taking an encrypted file into a workspace, whatever its kind."""

from pathlib import Path

from semfp.transfer.bundle import take_in_bundle
from semfp.transfer.sealed import read_sealed
from semfp.workspace import Workspace


def import_file(workspace: Workspace, path: Path, passphrase: str) -> list[str]:
    """Says what came in. Importing a file twice changes nothing."""
    with read_sealed(path, passphrase, "hand-over") as file:
        fingerprints = take_in_bundle(workspace, file)
    return [f"The workspace now has the fingerprint {each.name!r}." for each in fingerprints]
