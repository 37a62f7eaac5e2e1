"""Fingerprints with their seeds, register entries and all that these name, as parts of a file."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from pydantic import Field

from semfp.errors import InputError
from semfp.records import Record, Sha256, file_sha256, sha256
from semfp.transfer.sealed import SealedReader
from semfp.watermark.profile import derive_commitment
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint
from semfp.workspace.register import Entry, Register, attachments

BUNDLE = "fingerprints.json"

Parts = dict[str, bytes | Path]


class Carried(Record):
    fingerprint: Fingerprint
    seed: Sha256 = Field(repr=False)

    def is_genuine(self) -> bool:
        fingerprint, seed = self.fingerprint, bytes.fromhex(self.seed)
        return derive_commitment(seed, fingerprint.profile) == fingerprint.commitment


class Bundle(Record):
    fingerprints: list[Carried]
    entries: list[Entry]


def bundle_parts(
    workspace: Workspace,
    seeded: Iterable[tuple[Fingerprint, bytes]],
    *,
    with_models: bool,
    entries_of: Iterable[str] = (),
) -> Parts:
    """`entries_of` are commitments whose register entries go along without their fingerprints."""
    carried = [Carried(fingerprint=each, seed=seed.hex()) for each, seed in seeded]
    commitments = dict.fromkeys([*(each.fingerprint.commitment for each in carried), *entries_of])
    entries = [entry for each in commitments for entry in Register(workspace).entries(each)]
    bundle = Bundle(fingerprints=carried, entries=entries)
    parts: Parts = {BUNDLE: bundle.stored().encode()}
    parts |= {digest: workspace.blob(digest, what) for digest, what in _content(bundle).items()}
    references = (workspace.reference(each.fingerprint.profile) for each in carried)
    return parts | {path.stem: path for path in references if path and with_models}


def read_content(file: SealedReader, digest: str, what: str) -> bytes:
    if sha256(content := file.read(digest)) != digest:
        raise InputError(f"The {what} in this file does not have the hash that it should.")
    return content


def extract_model(file: SealedReader, digest: str, out: Path) -> None:
    with out.open("wb") as model:
        model.writelines(file.chunks(digest))
    if file_sha256(out) != digest:
        raise InputError("The unmarked model in this file is not the one that its profile names.")


def take_in_bundle(workspace: Workspace, file: SealedReader) -> list[Fingerprint]:
    """Each as the workspace now has it. Nothing that was there is replaced."""
    bundle = file.record(BUNDLE, Bundle)
    for each in bundle.fingerprints:
        if not each.is_genuine():
            name = each.fingerprint.name
            raise InputError(f"The seed and the profile of {name!r} do not give its commitment.")
    for digest, what in _content(bundle).items():
        workspace.put_blob(read_content(file, digest, what))
    for profile in (each.fingerprint.profile for each in bundle.fingerprints):
        for digest in set(profile.reference_sha256) & set(file.sizes):
            if not workspace.reference(profile):
                with tempfile.TemporaryDirectory(dir=workspace.home) as scratch:
                    extract_model(file, digest, Path(scratch, "model"))
                    workspace.add_reference(Path(scratch, "model"))
    Register(workspace).add(bundle.entries)
    return [workspace.adopt(c.fingerprint, bytes.fromhex(c.seed)) for c in bundle.fingerprints]


def _content(bundle: Bundle) -> dict[str, str]:
    content = {file.sha256: "attachment" for file in attachments(bundle.entries)}
    for each in bundle.fingerprints:
        content |= each.fingerprint.profile.content()
    return content
