"""Typesetting and signing a report."""

from io import BytesIO
from pathlib import Path

from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import PdfSignatureMetadata, SimpleSigner, sign_pdf
from pyhanko.sign.fields import SigSeedSubFilter

from semfp.events import Job, Progress
from semfp.files import prepare_output, write_atomically
from semfp.reports import typesetting
from semfp.reports.content import report_content
from semfp.reports.evidence import ATTACHMENT_NAME, Evidence, gather_evidence
from semfp.reports.identity import Identity, signing_identity
from semfp.workspace import Workspace


def write_report(
    workspace: Workspace, audit_id: str, out: Path, *, overwrite: bool = False
) -> Job[Path]:
    out = prepare_output(out, overwrite=overwrite)
    yield Progress("Gathering the evidence")
    evidence = gather_evidence(workspace, audit_id)
    identity = signing_identity(workspace)
    yield Progress("Writing and signing the report")
    write_atomically(out, sign(typeset(evidence, identity.certificate_sha256), identity))
    return out


def typeset(evidence: Evidence, signer_sha256: str) -> bytes:
    content = report_content(evidence, signer_sha256)
    return typesetting.typeset("report.typ", content, {ATTACHMENT_NAME: evidence.stored().encode()})


def sign(pdf: bytes, identity: Identity) -> bytes:
    signer = SimpleSigner.load_pkcs12_data(identity.pkcs12, [], passphrase=identity.password)
    settings = PdfSignatureMetadata(
        field_name="Signature", md_algorithm="sha256", subfilter=SigSeedSubFilter.PADES
    )
    signed: BytesIO = sign_pdf(IncrementalPdfFileWriter(BytesIO(pdf)), settings, signer)
    return signed.getvalue()
