import re
import sys

import pytest

from semfp.errors import InputError, VerificationError
from semfp.events import run
from semfp.reports.evidence import gather_evidence
from semfp.reports.identity import signing_identity
from semfp.reports.typesetting import BUILT_IN
from semfp.reports.verifier import verify_report
from semfp.reports.writer import sign, typeset, write_report
from semfp.watermark.profile import derive_colour_key
from support.programs import output_of
from support.suspects import Scripted, audit_of


@pytest.fixture
def report_of(workspace, tmp_path):
    def report_of(suspect, **settings):
        audit_id = audit_of(workspace, suspect, **settings).plan.id
        return run(write_report(workspace, audit_id, tmp_path / f"{audit_id}.pdf"))

    return report_of


@pytest.fixture
def report(report_of, world):
    return report_of(world.replies["north"])


def text_of(report):
    return " ".join(output_of("pdftotext", report, "-").split())


def test_another_program_finds_the_signature_valid(report):
    verdict = output_of("pdfsig", "-nocert", report)
    assert "Signature is Valid" in verdict
    assert "Total document signed" in verdict


def test_the_report_states_the_verdict_and_carries_the_replies(report, world):
    verified = verify_report(report)
    assert verified.standing.verdict == "detected"
    texts = [stored.reply.text for stored in verified.evidence.replies]
    assert texts == world.replies["north"][: verified.standing.queries]
    for phrase in ("the copy issued to North Ltd", "not a finding of infringement"):
        assert phrase in text_of(report)


def test_changing_any_byte_fails_verification(report):
    content = report.read_bytes()
    container = re.search(rb"/Contents\s*<3082[0-9A-F]+>", content)
    positions = [
        *range(0, len(content), len(content) // 40),
        *range(container.start(), container.end(), 53),
        len(content) - 1,
    ]
    for position in positions:
        other = b"1" if content[position] == ord("0") else b"0"
        report.write_bytes(content[:position] + other + content[position + 1 :])
        with pytest.raises(VerificationError):
            verify_report(report)


@pytest.mark.parametrize("damage", [lambda pdf: pdf + b"\n", lambda pdf: pdf[:-9], lambda _: b""])
def test_adding_or_cutting_fails_verification(report, damage):
    report.write_bytes(damage(report.read_bytes()))
    with pytest.raises(VerificationError):
        verify_report(report)


def test_the_signer_can_be_pinned(report, workspace):
    own = signing_identity(workspace).certificate_sha256
    assert verify_report(report, ":".join(re.findall("..", own.upper()))).signer_sha256 == own
    with pytest.raises(VerificationError, match="checking the signer"):
        verify_report(report, "0" * 64)


@pytest.mark.parametrize(
    ("field", "change", "cause"),
    [
        ("verdict", lambda _: "detected", "does not follow"),
        ("replies", lambda replies: replies[1:], "a reply is missing"),
        ("looks", lambda looks: looks[1:], "a score is missing"),
        ("format", lambda _: 2, "format"),
    ],
)
def test_signed_but_inconsistent_evidence_fails(workspace, world, tmp_path, field, change, cause):
    audit_id = audit_of(workspace, world.replies["unmarked"][:5]).plan.id
    evidence, identity = gather_evidence(workspace, audit_id), signing_identity(workspace)
    forged = evidence.model_copy(update={field: change(getattr(evidence, field))})
    (path := tmp_path / "forged.pdf").write_bytes(sign(typeset(forged, "0" * 64), identity))
    with pytest.raises(VerificationError, match=cause):
        verify_report(path)


def test_a_report_holds_no_secret(report, workspace):
    fingerprint = workspace.fingerprint("north")
    seed = workspace.checked_seed(fingerprint)
    everything = text_of(report) + verify_report(report).evidence.stored()
    assert fingerprint.commitment in everything
    for secret in (seed, derive_colour_key(seed, fingerprint.profile)):
        assert secret.hex() not in everything


def test_a_suspects_text_stays_text(report_of):
    markup = '#panic("run") *bold* $x$ <b>'
    replies = [f"{markup} \0 中 🙂 \u202e", "x" * 5000]
    text = text_of(report_of(Scripted(replies, label=markup), case=markup))
    assert text.count(markup) >= 3
    assert "[U+202E]" in text


def test_every_printable_character_has_a_glyph(report_of):
    every = "".join(map(chr, range(sys.maxunicode // 16)))
    printable = "".join(re.findall(f"[{BUILT_IN}]", every))
    assert verify_report(report_of(["un", printable])).evidence.replies[1].reply.text == printable


@pytest.mark.parametrize("replies", [[""], ["Un seul mot."]])
def test_a_single_reply_can_be_reported(report_of, replies):
    assert "Inconclusive" in text_of(report_of(replies))


def test_earlier_audits_of_the_suspect_are_disclosed(workspace, world, report_of):
    earlier = audit_of(workspace, world.replies["unmarked"][:3])
    text = text_of(report_of(world.replies["north"]))
    assert earlier.plan.id in text
    assert "audit number 2 of this suspect" in text


def test_a_report_is_not_overwritten(workspace, report):
    audit_id = verify_report(report).evidence.audit.id
    with pytest.raises(InputError, match="already exists"):
        run(write_report(workspace, audit_id, report))
