"""Reading certificates that a user names."""

from collections.abc import Iterable
from pathlib import Path

from asn1crypto import pem, x509

from semfp.errors import InputError
from semfp.files import read_at_most

MAX_CERTIFICATE_BYTES = 2_000_000


def read_certificates(paths: Iterable[Path]) -> list[x509.Certificate]:
    """From PEM or DER files."""
    found = []
    for path in paths:
        content = read_at_most(path, MAX_CERTIFICATE_BYTES).removeprefix(b"\xef\xbb\xbf")
        try:
            blocks = pem.unarmor(content, multiple=True) if pem.detect(content) else None
            for encoded in [each for _, _, each in blocks] if blocks else [content]:
                name_of(encoded)
                found.append(x509.Certificate.load(encoded))
        except (ValueError, TypeError):
            raise InputError(f"{path.name} is not a certificate, in PEM or DER.") from None
    return found


def name_of(encoded: bytes) -> str:
    """Whatever its maker chose to call it."""
    subject = x509.Certificate.load(encoded).subject.native
    parts = (subject.get(field) for field in ("common_name", "organization_name"))
    return " ".join(", ".join(str(each) for each in parts if each).split())[:200] or "no name"
