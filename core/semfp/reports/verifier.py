"""Checking a report, offline and with no workspace. A failure names its step.

A report comes from a stranger, so it is read in a child process, within limits of memory and time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from semfp.child import ChildCrashedError, in_child
from semfp.control import Control
from semfp.errors import InputError, VerificationError
from semfp.events import Job
from semfp.reports.verified import Verified

MAX_REPORT_BYTES = 1_000_000_000
_BASE_MEMORY_BYTES = 400_000_000
_MEMORY_PER_BYTE = 12
_DISCLOSURE_MEMORY_BYTES = 1_500_000_000


@dataclass(frozen=True, kw_only=True)
class Checks:
    """Each one that is given must pass."""

    signer_sha256: str = ""
    trusted_signers: Sequence[Path] = ()  # The signer's certificate, or one that vouches for it.
    trusted_authorities: Sequence[Path] = ()  # The same, for timestamps.
    disclosure: Path | None = None  # To recompute the scores with.
    passphrase: str = field(default="", repr=False)


def verify_report(
    path: Path, checks: Checks | None = None, control: Control | None = None
) -> Job[Verified]:
    """Raises `VerificationError`."""
    path, checks = path.expanduser().absolute(), checks or Checks()
    if not path.is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    if (size := path.stat().st_size) > MAX_REPORT_BYTES:
        raise InputError(f"{path.name} is larger than any report (1 GB).")
    most_bytes = _BASE_MEMORY_BYTES + _MEMORY_PER_BYTE * size
    most_bytes += _DISCLOSURE_MEMORY_BYTES * bool(checks.disclosure)
    target = "semfp.reports.checking:check_report"
    try:
        verified: Verified = yield from in_child(
            target, path, checks, control=control, most_bytes=most_bytes
        )
    except ChildCrashedError as crash:
        raise VerificationError(f"Verification failed while reading the file. {crash}") from crash
    return verified
