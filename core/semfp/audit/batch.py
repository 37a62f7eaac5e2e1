"""Several audits as one job. One that fails does not stop the others."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from semfp.audit.planning import AuditRequest, seal_plan
from semfp.audit.runner import resume
from semfp.audit.standing import Standing
from semfp.audit.store import AuditStore
from semfp.control import Control
from semfp.errors import InputError, PassphraseError, SemfpError
from semfp.events import Job, Notice, Progress, Step
from semfp.suspects.local.gguf_file import GgufFile
from semfp.suspects.local.gguf_parts import gguf_files_in
from semfp.workspace import Workspace

MAX_FILES = 500


def audit_files(
    workspace: Workspace,
    request: AuditRequest,
    places: Sequence[Path],
    control: Control | None = None,
) -> Job[list[Standing]]:
    """`places` are GGUF files, or folders of them.

    Every plan is sealed first, so that a stopped job leaves them all ready to be resumed.
    """
    control, files = control or Control(), gguf_files_in(*places)
    if not 1 <= len(files) <= MAX_FILES:
        raise InputError(f"One job audits from 1 to {MAX_FILES} GGUF files, not {len(files):,}.")
    name = places[0].expanduser().absolute().name
    name += f" and {len(places) - 1} more" * (len(places) > 1)
    request = replace(request, case=request.case.strip() or name)
    sealed: dict[str, str] = {}
    for done, path in enumerate(files):
        yield Progress("Checking the files", done, len(files))
        try:
            record = GgufFile(path).describe(control)
        except InputError as error:
            yield Notice(f"Skipped {path.name}. {error}")
            continue
        if record.identity in sealed:  # A second audit of it would only spend α.
            yield Notice(f"Skipped {path.name}: it is a copy of another file here.")
        else:
            plan = seal_plan(workspace, request, GgufFile(path), control, record)
            sealed[record.identity] = plan.id
    return (yield from resume_each(workspace, list(sealed.values()), control))


def resume_each(
    workspace: Workspace, audit_ids: Sequence[str], control: Control | None = None
) -> Job[list[Standing]]:
    standings = []
    for number, audit_id in enumerate(audit_ids, 1):
        name = AuditStore(workspace).audit(audit_id).plan.suspect.label
        yield Step(number, len(audit_ids), name)
        try:
            standings.append((yield from resume(workspace, audit_id, control)))
        except PassphraseError:
            raise
        except SemfpError as error:
            yield Notice(f"The audit of {name} failed. {error}")
    if not standings:
        raise SemfpError("None of the audits could be carried out.")
    return standings
