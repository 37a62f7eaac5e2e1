"""Taking an encrypted file into a workspace, whatever its kind."""

from pathlib import Path

from semfp.transfer.backup import restore
from semfp.transfer.bundle import take_in_bundle
from semfp.transfer.cases import take_in_case
from semfp.transfer.sealed import read_sealed
from semfp.workspace import Workspace


def import_file(workspace: Workspace, path: Path, passphrase: str) -> list[str]:
    """Says what came in. Importing a file twice changes nothing."""
    with read_sealed(path, passphrase, "hand-over", "disclosure", "backup", "case") as file:
        if file.kind == "backup":
            keys, fingerprints = restore(workspace, file)
            found = [f"the key {key.name!r}" for key in keys]
        elif file.kind == "case":
            audits, fingerprints = take_in_case(workspace, file)
            found = [f"the case's audits ({audits:,})"]
        else:
            found, fingerprints = [], take_in_bundle(workspace, file)
    found += [f"the fingerprint {each.name!r}" for each in fingerprints]
    return [f"The workspace now has {each}." for each in found]
