"""An audit's replies as a file for other programs."""

import csv
import json
import re
from pathlib import Path

from semfp.audit.store import AuditStore
from semfp.errors import InputError
from semfp.files import drafting, prepare_output
from semfp.workspace import Workspace

_FIELDS = ("number", "received_at", "prompt", "response", "ending", "z")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def export_replies(
    workspace: Workspace, audit_id: str, out: Path, *, overwrite: bool = False
) -> Path:
    """As CSV or JSON Lines, by the name of `out`. Replies that were not scored have no `z`."""
    if out.suffix.lower() not in (".csv", ".jsonl"):
        raise InputError("Name a file that ends in .csv or .jsonl.")
    out, store = prepare_output(out, overwrite=overwrite), AuditStore(workspace)
    audit_id = store.audit(audit_id).id
    scores = {look.number: max(each.z for each in look.scores) for look in store.looks(audit_id)}
    rows = (
        (reply.number, stored.received_at, reply.prompt, reply.text, reply.ending, z)
        for stored in store.replies(audit_id)
        for reply, z in [(stored.reply, _rounded(scores.get(stored.reply.number)))]
    )
    is_csv = out.suffix.lower() == ".csv"
    encoding = "utf-8-sig" if is_csv else "utf-8"  # Excel needs the mark to read UTF-8.
    with drafting(out) as draft, draft.open("w", encoding=encoding, newline="") as file:
        if is_csv:
            csv.writer(file).writerows([_FIELDS, *(map(_as_text, row) for row in rows)])
        else:
            file.writelines(json.dumps(dict(zip(_FIELDS, r, strict=True))) + "\n" for r in rows)
    return out


def _rounded(z: float | None) -> float | None:
    return None if z is None else round(z, 1)


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
