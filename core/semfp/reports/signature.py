"""Checking a report's signature, and who made it."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from typing import IO

from asn1crypto import cms, x509
from pyhanko.sign.validation import EmbeddedPdfSignature, SignatureCoverageLevel
from pyhanko.sign.validation import validate_pdf_signature as validate
from pyhanko.sign.validation.settings import KeyUsageConstraints
from pyhanko.sign.validation.status import PdfSignatureStatus
from pyhanko_certvalidator import ValidationContext

from semfp.audit.record import require
from semfp.reports.timestamps import read_stamp
from semfp.reports.verified import Stamp

_ANY_USAGE = KeyUsageConstraints(key_usage=set())  # Signing checks it; some certificates name none.


def check_intact(signature: EmbeddedPdfSignature, file: IO[bytes]) -> None:
    status = _status(signature, [signature.signer_cert], None)
    require(status.intact, "the file has changed since it was signed")
    require(status.valid, "the signature does not belong to its certificate")
    whole = status.coverage == SignatureCoverageLevel.ENTIRE_FILE
    require(whole, "something was added after it was signed")
    _, start, end, _ = signature.sig_object["/ByteRange"]
    file.seek(start)
    require(_is_plain(signature, file.read(end - start)), "the signature's container has changed")


def is_vouched_for(
    signature: EmbeddedPdfSignature, roots: Sequence[x509.Certificate], at: datetime | None
) -> bool:
    """Offline, so revocation is not checked."""
    return _status(signature, roots, at).trusted


def certificates_in(signature: EmbeddedPdfSignature) -> set[str]:
    return {each.chosen.sha256.hex() for each in signature.signed_data["certificates"]}


def timestamp_of(
    signature: EmbeddedPdfSignature, trusted: Sequence[x509.Certificate]
) -> Stamp | None:
    for attribute in signature.signer_info["unsigned_attrs"] or ():
        digest = hashlib.sha256(signature.signer_info["signature"].native).digest()
        return read_stamp(attribute["values"][0].dump(), digest, trusted)
    return None


def _status(
    signature: EmbeddedPdfSignature, roots: Sequence[x509.Certificate], at: datetime | None
) -> PdfSignatureStatus:
    context = ValidationContext(trust_roots=list(roots), moment=at)
    return validate(signature, context, skip_diff=True, key_usage_settings=_ANY_USAGE)


def _is_plain(signature: EmbeddedPdfSignature, written: bytes) -> bool:
    """A signature cannot cover its own container, so that must hold exactly what it needs to."""
    certificate, info = signature.signer_cert, signature.signer_info
    digest = {"algorithm": "sha256"}
    method = "sha256_rsa" if certificate.public_key.algorithm == "rsa" else "sha256_ecdsa"
    signer = {
        "version": "v1",
        "sid": cms.SignerIdentifier(
            "issuer_and_serial_number",
            {"issuer": certificate.issuer, "serial_number": certificate.serial_number},
        ),
        "digest_algorithm": digest,
        "signed_attrs": info["signed_attrs"],
        "signature_algorithm": {"algorithm": method},
        "signature": info["signature"].native,
    }
    if info["unsigned_attrs"]:
        token = info["unsigned_attrs"][0]["values"][0]
        signer["unsigned_attrs"] = [{"type": "signature_time_stamp_token", "values": [token]}]
    signed_data = {
        "version": "v1",
        "digest_algorithms": [digest],
        "encap_content_info": {"content_type": "data"},
        "certificates": [each.chosen for each in signature.signed_data["certificates"]],
        "signer_infos": [signer],
    }
    container = cms.ContentInfo({"content_type": "signed_data", "content": signed_data}).dump()
    return written == f"<{container.hex().upper().ljust(len(written) - 2, '0')}>".encode()
