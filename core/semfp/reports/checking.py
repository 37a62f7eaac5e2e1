"""The steps of verification, in order. Runs in a child process."""

import base64
import math
import re
from pathlib import Path
from typing import IO

from asn1crypto import x509
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.validation import EmbeddedPdfSignature

from semfp.audit.record import check_record, require, step
from semfp.audit.standing import Standing
from semfp.audit.wording import summarise
from semfp.events import Job
from semfp.records import canonical_json, sha256
from semfp.reports.certificates import name_of, read_certificates
from semfp.reports.evidence import ATTACHMENT_NAME, Evidence
from semfp.reports.signature import certificates_in, check_intact, is_vouched_for, timestamp_of
from semfp.reports.timestamps import read_stamp
from semfp.reports.verified import Party, Stamp, Verified
from semfp.reports.verifier import Checks
from semfp.worker import time_limit

_LEAST_SECONDS = 10
_BYTES_A_SECOND = 2_000_000  # Many times slower than any real report is read.


def check_report(path: Path, checks: Checks) -> Job[Verified]:
    signers = read_certificates(checks.trusted_signers)
    authorities = read_certificates(checks.trusted_authorities)
    seconds = _LEAST_SECONDS + path.stat().st_size / _BYTES_A_SECOND
    with path.open("rb") as file, time_limit(seconds, "Reading it"):
        with step("reading the PDF"):
            reader = _open(file)
            signatures = reader.embedded_signatures
        with step("checking the signature"):
            require(len(signatures) == 1, f"it has {len(signatures)} signatures, where one belongs")
            check_intact(signatures[0], file)
        with step("reading the evidence"):
            evidence = Evidence.parse(_attachment(reader))
        with step("checking the timestamps"):
            signed, commitments = _timestamps(signatures[0], evidence, authorities)
        with step("checking the signer"):
            signer = _signer(signatures[0], evidence, checks, signers, signed)
        check_record(evidence, is_withheld=evidence.is_withheld)
        with step("checking the plan"):
            _check_plan(evidence)
        with step("checking the verdict"):
            standing = _check_verdict(evidence)
    recomputed = []
    if checks.disclosure:
        from semfp.reports.recomputing import recompute  # Seldom needed.

        recomputed = yield from recompute(evidence, checks.disclosure, checks.passphrase)
    audit = evidence.audit
    finding = [
        f"Audit {audit.id}, of {audit.plan.suspect.label}. Its evidence says, as page one should:",
        summarise(audit, standing).headline,
        *["Its prompts and replies are withheld."] * evidence.is_withheld,
    ]
    return Verified(
        signer, signed, commitments, evidence.verdict, evidence.log10_p, finding, recomputed
    )


def _open(file: IO[bytes]) -> PdfFileReader:
    """pyHanko would search the whole of a large file for its end, a byte at a time."""
    require(file.read(5) == b"%PDF-", "it is not a PDF file")
    file.seek(max(0, file.seek(0, 2) - 1024))
    require(b"%%EOF" in file.read(), "it is cut short, or something was added to it")
    return PdfFileReader(file)


def _attachment(reader: PdfFileReader) -> bytes:
    name, specification = reader.root["/Names"]["/EmbeddedFiles"]["/Names"]
    stream = specification.get_object()["/EF"]["/F"]
    require(name == ATTACHMENT_NAME and "/Filter" not in stream, f"it has no {ATTACHMENT_NAME}")
    content: bytes = stream.encoded_data
    return content


def _timestamps(
    signature: EmbeddedPdfSignature, evidence: Evidence, trusted: list[x509.Certificate]
) -> tuple[Stamp | None, list[Stamp]]:
    signed, commitments = timestamp_of(signature, trusted), []
    require(signed or not evidence.is_timestamped, "the signature's has been removed")
    tested = {claim.commitment for claim in evidence.audit.plan.claims}
    for entry in evidence.provenance:
        require(entry.commitment in tested, "an entry is for another fingerprint")
        if entry.kind == "stamped":
            token, commitment = base64.b64decode(entry.token), bytes.fromhex(entry.commitment)
            commitments.append(stamp := read_stamp(token, commitment, trusted))
            require(stamp.facts() == entry.facts, "the report misstates a commitment's")
    for each in filter(None, [signed, *commitments]):
        is_accepted = each.authority.is_trusted or not trusted
        require(is_accepted, f"no certificate that you named vouches for “{each.authority.name}”")
    return signed, commitments


def _signer(
    signature: EmbeddedPdfSignature,
    evidence: Evidence,
    checks: Checks,
    roots: list[x509.Certificate],
    signed: Stamp | None,
) -> Party:
    own = signature.signer_cert.sha256.hex()
    require(
        own == evidence.signer_certificates[0],
        f"it was written for one signer and signed by another, whose certificate is {own}",
    )
    require(certificates_in(signature) == set(evidence.signer_certificates), "its issuers differ")
    pinned = re.sub(r"[\s:]", "", checks.signer_sha256).lower()
    require(pinned in ("", own), f"it was signed by another certificate, {own}")
    if roots:
        at = signed.time if signed and signed.authority.is_trusted else None
        vouched = is_vouched_for(signature, roots, at)
        require(vouched, f"no certificate that you named vouches for {own}, or it has expired")
    return Party(name_of(signature.signer_cert.dump()), own, bool(pinned or roots))


def _check_plan(evidence: Evidence) -> None:
    plan = evidence.audit.plan
    identity = plan.suspect.identity
    listed = {
        each.plan.attempt for each in evidence.related if each.plan.suspect.identity == identity
    }
    is_whole = sum(attempt < plan.attempt for attempt in listed) == plan.attempt - 1
    require(is_whole, "an earlier audit of this suspect is not listed")
    named = {
        "pool": plan.profile.prompt_pool_sha256,
        "off-domain": plan.profile.off_domain_prompts_sha256,
        "operator": sha256(canonical_json(evidence.own_prompts)),
        "transcript": plan.prompts_sha256,
    }
    agrees = evidence.is_withheld or named[plan.prompt_source] == plan.prompts_sha256
    # Recomputing would take such a list in place of the pool.
    agrees &= plan.prompt_source == "operator" or not evidence.own_prompts
    require(agrees, "its prompts are not those that it says")


def _check_verdict(evidence: Evidence) -> Standing:
    standing = evidence.standing()
    verdicts = {summarise(evidence.audit, standing).verdict, evidence.audit.verdict}
    require(verdicts == {evidence.verdict}, "it does not follow from the scores")
    is_same = math.isclose(standing.leading.log10_p, evidence.log10_p, abs_tol=1e-9)
    require(is_same, "the strength of the evidence does not follow from the scores")
    return standing
