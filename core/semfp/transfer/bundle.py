"""Fingerprints with their seeds and everything that their profiles name, as parts of a file."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import Field

from semfp.errors import InputError
from semfp.records import Record, Sha256, file_sha256, sha256
from semfp.transfer.sealed import SealedReader
from semfp.watermark.profile import derive_commitment
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint

BUNDLE = "fingerprints.json"


class Carried(Record):
    fingerprint: Fingerprint
    seed: Sha256 = Field(repr=False)


class Bundle(Record):
    fingerprints: Annotated[list[Carried], Field(max_length=10_000)]


def bundle_parts(
    workspace: Workspace, seeded: Iterable[tuple[Fingerprint, bytes]], *, with_models: bool
) -> dict[str, bytes | Path]:
    carried = [Carried(fingerprint=each, seed=seed.hex()) for each, seed in seeded]
    parts: dict[str, bytes | Path] = {BUNDLE: Bundle(fingerprints=carried).stored().encode()}
    for each in carried:
        profile = each.fingerprint.profile
        for digest, what in profile.content().items():
            parts[digest] = parts.get(digest) or workspace.blob(digest, what)
        if with_models and (reference := workspace.reference(profile)):
            parts[reference.stem] = reference
    return parts


def read_bundle(file: SealedReader) -> list[Carried]:
    carried = Bundle.parse(file.read(BUNDLE)).fingerprints
    for each in carried:
        fingerprint = each.fingerprint
        if derive_commitment(bytes.fromhex(each.seed), fingerprint.profile) != (
            fingerprint.commitment
        ):
            raise InputError(
                f"The seed and the profile of {fingerprint.name!r} do not give its commitment."
            )
    return carried


def read_content(file: SealedReader, digest: str, what: str) -> bytes:
    if sha256(content := file.read(digest)) != digest:
        raise InputError(f"The {what} in this file is not the one that its profile names.")
    return content


def extract_model(file: SealedReader, digest: str, out: Path) -> None:
    with out.open("wb") as model:
        model.writelines(file.chunks(digest))
    if file_sha256(out) != digest:
        raise InputError("The unmarked model in this file is not the one that its profile names.")


def take_in_bundle(workspace: Workspace, file: SealedReader) -> list[Fingerprint]:
    """Each as the workspace now has it. Nothing that was there is replaced."""
    carried = read_bundle(file)
    for each in carried:
        profile = each.fingerprint.profile
        for digest, what in profile.content().items():
            workspace.put_blob(read_content(file, digest, what))
        for digest in set(profile.reference_sha256) & set(file.sizes):
            if not workspace.reference(profile):
                with tempfile.TemporaryDirectory(dir=workspace.home) as scratch:
                    extract_model(file, digest, Path(scratch, "model"))
                    workspace.add_reference(Path(scratch, "model"))
    return [workspace.adopt(each.fingerprint, bytes.fromhex(each.seed)) for each in carried]
