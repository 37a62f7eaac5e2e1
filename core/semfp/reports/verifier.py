"""Checking a report, offline and with no key. A failure names its step."""

import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from asn1crypto import cms
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.validation import EmbeddedPdfSignature, SignatureCoverageLevel
from pyhanko.sign.validation import validate_pdf_signature as validate
from pyhanko_certvalidator import ValidationContext

from semfp.audit.standing import Standing
from semfp.audit.wording import summarise
from semfp.errors import InputError, VerificationError
from semfp.reports.evidence import ATTACHMENT_NAME, Evidence

MAX_REPORT_BYTES = 1_000_000_000
MAX_EVIDENCE_BYTES = 2_000_000_000

# pyHanko logs a traceback for each fault that it then reports anyway.
logging.getLogger("pyhanko").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Verified:
    """The report is as its signer left it. Who that is, only `signer_sha256` can tell."""

    signer_sha256: str
    evidence: Evidence
    standing: Standing

    def describe(self) -> list[str]:
        audit = self.evidence.audit
        return [
            "The report is intact: nothing has changed since it was signed.",
            f"It was signed with the certificate whose SHA-256 is {self.signer_sha256}. "
            "Anyone can sign a file, so confirm that number with the report's author.",
            f"Audit {audit.id}, of {audit.plan.suspect.label}.",
            summarise(audit, self.standing).headline,
        ]


def verify_report(path: Path, signer_sha256: str | None = None) -> Verified:
    """Raises `VerificationError`. With `signer_sha256`, any other signer fails too."""
    try:
        with path.expanduser().open("rb") as file:
            if file.seek(0, 2) > MAX_REPORT_BYTES:
                raise InputError(f"{path.name} is larger than any report (1 GB).")
            file.seek(0)
            content = file.read()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error

    with _step("reading the PDF"):
        reader = PdfFileReader(BytesIO(content))
        signatures = reader.embedded_signatures
    with _step("checking the signature"):
        _require(len(signatures) == 1, f"it has {len(signatures)} signatures, where one belongs")
        signer = _check_signature(signatures[0], content)
    with _step("checking the signer"):
        expected = re.sub(r"[\s:]", "", signer_sha256 or signer).lower()
        _require(signer == expected, f"it was signed by another certificate, {signer}")
    with _step("reading the evidence"):
        evidence = Evidence.parse(_attachment(reader))
    with _step("checking the evidence"):
        return Verified(signer, evidence, _check_evidence(evidence))


@contextmanager
def _step(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A damaged PDF can make its parsers raise anything.
        cause = str(error).rstrip(".")[:300] or "it is damaged"
        raise VerificationError(f"Verification failed while {name}: {cause}.") from error


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _check_signature(signature: EmbeddedPdfSignature, content: bytes) -> str:
    certificate = signature.signer_cert
    status = validate(signature, ValidationContext(trust_roots=[certificate]), skip_diff=True)
    _require(status.intact, "the file has changed since it was signed")
    _require(status.valid, "the signature does not belong to its certificate")
    whole = status.coverage == SignatureCoverageLevel.ENTIRE_FILE
    _require(whole, "something was added after it was signed")
    _, start, end, _ = signature.sig_object["/ByteRange"]
    _require(_is_plain(signature, content[start:end]), "the signature's container has changed")
    return bytes(certificate.sha256).hex()


def _is_plain(signature: EmbeddedPdfSignature, written: bytes) -> bool:
    """A signature cannot cover its own container, so that must hold exactly what it needs to."""
    certificate, info = signature.signer_cert, signature.signer_info
    digest = {"algorithm": "sha256"}
    signer = {
        "version": "v1",
        "sid": cms.SignerIdentifier(
            "issuer_and_serial_number",
            {"issuer": certificate.issuer, "serial_number": certificate.serial_number},
        ),
        "digest_algorithm": digest,
        "signed_attrs": info["signed_attrs"],
        "signature_algorithm": {"algorithm": "sha256_rsa"},
        "signature": info["signature"].native,
    }
    signed_data = {
        "version": "v1",
        "digest_algorithms": [digest],
        "encap_content_info": {"content_type": "data"},
        "certificates": [certificate],
        "signer_infos": [signer],
    }
    container = cms.ContentInfo({"content_type": "signed_data", "content": signed_data}).dump()
    return written == f"<{container.hex().upper().ljust(len(written) - 2, '0')}>".encode()


def _attachment(reader: PdfFileReader) -> bytes:
    name, specification = reader.root["/Names"]["/EmbeddedFiles"]["/Names"]
    _require(name == ATTACHMENT_NAME, f"it carries no {ATTACHMENT_NAME}")
    inflater = zlib.decompressobj()
    stream = specification.get_object()["/EF"]["/F"]
    evidence = inflater.decompress(stream.encoded_data, MAX_EVIDENCE_BYTES)
    _require(inflater.eof, "the evidence is too large")
    return evidence


def _check_evidence(evidence: Evidence) -> Standing:
    in_order = list(range(1, len(evidence.looks) + 1))
    _require(
        [look.number for look in evidence.looks] == in_order, "a score is missing or misplaced"
    )
    numbers = [stored.reply.number for stored in evidence.replies]
    _require(numbers[: len(in_order)] == in_order, "a reply is missing or misplaced")
    standing = evidence.standing()
    follows = summarise(evidence.audit, standing).verdict == evidence.verdict
    _require(follows, "the verdict does not follow from the scores")
    return standing
