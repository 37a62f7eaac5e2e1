"""Giving fingerprints to a colleague, or one to the other side's expert. Both are logged."""

from collections.abc import Sequence
from pathlib import Path

from semfp.errors import InputError
from semfp.files import prepare_output
from semfp.keys.passphrase import require_long_enough
from semfp.transfer.bundle import bundle_parts
from semfp.transfer.sealed import write_sealed
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint
from semfp.workspace.lab_record import LabRecord
from semfp.workspace.preferences import Preferences
from semfp.workspace.register import Kind, Register


def hand_over(
    workspace: Workspace,
    names: Sequence[str],
    to: str,
    out: Path,
    passphrase: str,
    *,
    with_models: bool = True,
    overwrite: bool = False,
) -> Path:
    """All that an investigator needs to audit with these fingerprints, and not their key."""
    out = prepare_output(out, overwrite=overwrite)
    require_long_enough(passphrase)
    fingerprints = [workspace.fingerprint(name) for name in names]
    seeded = logged_seeds(workspace, fingerprints, "handed over", to)
    parts = bundle_parts(workspace, seeded, with_models=with_models)
    write_sealed(out, "hand-over", passphrase, parts)
    return out


def disclose(
    workspace: Workspace,
    name: str,
    to: str,
    out: Path,
    passphrase: str,
    *,
    with_models: bool = False,
    overwrite: bool = False,
) -> Path:
    """Whoever holds it can recompute a report, audit again, and also forge or strip this mark."""
    out = prepare_output(out, overwrite=overwrite)
    require_long_enough(passphrase)
    # A folder of several copies is named after their recipients, and the lab lists weak spots.
    withheld = {"marked_folder": "", "lab": LabRecord()}
    fingerprint = workspace.fingerprint(name).model_copy(update=withheld)
    seeded = logged_seeds(workspace, [fingerprint], "disclosed", to)
    parts = bundle_parts(workspace, seeded, with_models=with_models)
    write_sealed(out, "disclosure", passphrase, parts)
    return out


def logged_seeds(
    workspace: Workspace, fingerprints: list[Fingerprint], kind: Kind, to: str
) -> list[tuple[Fingerprint, bytes]]:
    """The entry is made first, so that no seed leaves unrecorded."""
    if not to.strip():
        raise InputError("Say whom it is for. That goes in the register.")
    seeded = [(each, workspace.checked_seed(each)) for each in fingerprints]
    facts = {"To": to.strip(), "By": Preferences.of(workspace).operator_or_account()}
    for each in fingerprints:
        Register(workspace).note(each, kind, facts)
    return seeded
