"""Reading certificates that a user names."""

from collections.abc import Iterable
from pathlib import Path

from asn1crypto import pem, x509

from semfp.errors import InputError

_MAX_BYTES = 2_000_000


def read_small_file(path: Path) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > _MAX_BYTES:
        raise InputError(f"{path.name} is too large to be a certificate.")
    return content


def read_certificates(paths: Iterable[Path]) -> list[x509.Certificate]:
    """From PEM or DER files."""
    found = []
    for path in paths:
        content = read_small_file(path).removeprefix(b"\xef\xbb\xbf")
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
