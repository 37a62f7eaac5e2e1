"""Typesetting and signing a report."""

from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path

from pyhanko.pdf_utils import embed, generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import PdfSignatureMetadata, PdfSigner, SimpleSigner
from pyhanko.sign.fields import SigSeedSubFilter

from semfp.audit.cases import case_name
from semfp.audit.notes import add_note
from semfp.audit.store import AuditStore
from semfp.errors import SemfpError
from semfp.events import Job, Progress
from semfp.files import prepare_output, write_atomically
from semfp.records import sha256
from semfp.reports.content import report_content
from semfp.reports.evidence import ATTACHMENT_NAME, Evidence, gather_evidence
from semfp.reports.identity import Identity, require_unexpired, signing_identity
from semfp.reports.timestamps import Authority
from semfp.reports.typesetting import typeset
from semfp.reports.verifier import MAX_REPORT_BYTES
from semfp.workspace import Workspace
from semfp.workspace.preferences import Preferences

# Hexadecimal digits. A fixed size spares the authority a second request, made only to measure.
_ROOM_FOR_A_TIMESTAMP = 32_768


def write_report(
    workspace: Workspace,
    audit_id: str,
    out: Path,
    *,
    withhold: bool = False,
    timestamp: bool = True,
    overwrite: bool = False,
) -> Job[Path]:
    """`withhold` leaves out the prompts, the replies and the domain.

    The signature is timestamped if an authority is set, unless `timestamp` is false.
    """
    out = prepare_output(out, overwrite=overwrite)
    yield Progress("Gathering the evidence")
    identity = signing_identity(workspace)
    require_unexpired(identity)
    authority = Preferences.of(workspace).timestamp_authority if timestamp else ""
    evidence = gather_evidence(
        workspace,
        audit_id,
        identity.certificates,
        is_timestamped=bool(authority),
        withhold=withhold,
    )
    yield Progress("Writing and signing the report")
    pages = typeset("report.typ", report_content(evidence, identity.name))
    signed = sign(pages, evidence, identity, authority)
    if len(signed) > MAX_REPORT_BYTES:
        raise SemfpError(
            "The report would be over 1 GB. Withhold the replies, and export the case."
        )
    write_atomically(out, signed)
    store = AuditStore(workspace)
    plan = store.audit(audit_id).plan
    saved = f"Saved a signed report on audit {plan.id} as {out.name}. SHA-256: {sha256(signed)}"
    add_note(workspace, case_name(store, plan), saved, report_on=plan.id)
    return out


def sign(pages: bytes, evidence: Evidence, identity: Identity, authority: str = "") -> bytes:
    # PDF/A wants each object on a new line, and Typst does not end its last.
    document = IncrementalPdfFileWriter(BytesIO(pages + b"\n"))
    _attach(document, evidence.stored().encode())
    container = bytes.fromhex(identity.pkcs12_hex)
    settings = PdfSignatureMetadata(
        field_name="Signature", md_algorithm="sha256", subfilter=SigSeedSubFilter.PADES
    )
    signer = SimpleSigner.load_pkcs12_data(container, [])
    room = 2 * len(container) + _ROOM_FOR_A_TIMESTAMP * bool(authority) + 2048
    signed: BytesIO = PdfSigner(
        settings, signer, timestamper=Authority(authority) if authority else None
    ).sign_pdf(document, bytes_reserved=room)
    return signed.getvalue()


def _attach(document: IncrementalPdfFileWriter, content: bytes) -> None:
    """Not compressed, so that a report's size bounds the memory that reading it takes."""
    dated = embed.EmbeddedFileParams(modification_date=datetime.now(UTC), embed_checksum=False)
    stream = embed.EmbeddedFileObject.from_file_data(
        document, content, compress=False, params=dated, mime_type="application/json"
    )
    description = "The plan, the custody chain, every reply and every score"
    embed.embed_file(
        document, embed.FileSpec(ATTACHMENT_NAME, ATTACHMENT_NAME, stream, description)
    )
    # PDF/A-3 needs these. pyHanko would add them too, but call the file PDF 2.0, which it forbids.
    reference = document.root["/Names"]["/EmbeddedFiles"]["/Names"].raw_get(1)
    reference.get_object()["/AFRelationship"] = generic.NameObject("/Data")
    document.root["/AF"] = generic.ArrayObject([reference])
    document.update_root()
