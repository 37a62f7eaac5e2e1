"""A whole case in one file: its notes, its audits, and every other audit of its suspects."""

import base64
from pathlib import Path

from semfp.audit.cases import find_case
from semfp.audit.notes import Note, keep_notes
from semfp.audit.record import AuditRecord, check_record, gather_record
from semfp.audit.store import AuditStore
from semfp.errors import InputError, VerificationError
from semfp.files import prepare_output
from semfp.keys.passphrase import require_long_enough
from semfp.records import Record
from semfp.transfer.bundle import bundle_parts, read_content, take_in_bundle
from semfp.transfer.handing_over import logged_seeds
from semfp.transfer.sealed import SealedReader, write_sealed
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint

_AUDIT_PART = "audit/"
_NOTES_PART = "notes.json"
_MAX_AUDIT_BYTES = 2_000_000_000


class _Notes(Record):
    notes: list[Note]


def export_case(
    workspace: Workspace,
    case: str,
    out: Path,
    passphrase: str,
    *,
    fingerprints_to: str = "",
    overwrite: bool = False,
) -> Path:
    """Reading and reporting need no seed, so seeds go only if `fingerprints_to` says to whom."""
    out, store = prepare_output(out, overwrite=overwrite), AuditStore(workspace)
    require_long_enough(passphrase)
    found = find_case(workspace, case)
    suspects = {each.plan.suspect.identity for each in found.audits}
    plans = [each.plan for each in store.audits() if each.plan.suspect.identity in suspects]
    records = {_AUDIT_PART + p.id: gather_record(store, p.id).stored().encode() for p in plans}
    commitments = {claim.commitment for plan in plans for claim in plan.claims}
    known = [each for each in workspace.fingerprints() if each.commitment in commitments]
    seeded = (
        logged_seeds(workspace, known, "handed over", fingerprints_to) if fingerprints_to else []
    )
    parts = bundle_parts(workspace, seeded, with_models=True, entries_of=commitments)
    parts |= {p.prompts_sha256: workspace.blob(p.prompts_sha256, "list of prompts") for p in plans}
    parts[_NOTES_PART] = _Notes(notes=found.notes).stored().encode()
    write_sealed(out, "case", passphrase, parts | records)
    return out


def take_in_case(workspace: Workspace, file: SealedReader) -> tuple[int, list[Fingerprint]]:
    """Returns how many audits it holds. One that went further elsewhere is brought up to date."""
    store = AuditStore(workspace)
    parts = [name for name in file.sizes if name.startswith(_AUDIT_PART)]
    records = [file.record(part, AuditRecord, _MAX_AUDIT_BYTES) for part in parts]
    for record in records:
        try:
            check_record(record)
        except VerificationError as error:
            raise InputError(f"Audit {record.audit.id} cannot be imported. {error}") from error
        shared = zip(store.chain(record.audit.id), record.chain, strict=False)
        if any(own != other for own, other in shared):
            raise InputError(
                f"Audit {record.audit.id} was resumed both here and there. Import the case into a "
                "workspace of its own."
            )
    notes = file.record(_NOTES_PART, _Notes).notes if _NOTES_PART in file.sizes else []
    fingerprints = take_in_bundle(workspace, file)
    for record in records:
        audit = record.audit
        workspace.put_blob(read_content(file, audit.plan.prompts_sha256, "list of prompts"))
        with store.running(audit.id):
            if len(record.chain) > len(store.chain(audit.id)):
                expected = map(base64.b64decode, record.expected_counts)
                looks = list(zip(record.looks, expected, strict=True))
                store.put_whole(audit, record.chain, record.errors, record.replies, looks)
    keep_notes(workspace, notes)
    return len(records), fingerprints
