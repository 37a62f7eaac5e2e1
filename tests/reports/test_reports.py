import re
import sys

import pytest

from semfp.audit.store import AuditStore
from semfp.errors import InputError, SemfpError, SuspectError
from semfp.events import run
from semfp.reports.identity import import_identity
from semfp.reports.timestamps import stamp_commitment
from semfp.reports.typesetting import BUILT_IN
from semfp.reports.writer import write_report
from semfp.workspace.preferences import Preferences
from support.authority import Authority
from support.fake_api import FAULTS, fake_api
from support.programs import output_of
from support.reports import evidence_in, text_of, verified
from support.suspects import Scripted, audit_of


def test_page_one_has_the_finding_and_its_limits(report_of, world):
    report = report_of(world.replies["north"], until="verdict", operator="Compliance desk")
    for phrase in (
        "the copy issued to North Ltd",
        "1 in 1,000,000",
        "assumes that the key was honestly drawn",
        "No timestamp shows that the key came first",
        "not the chance that anyone is innocent",
        "Only collecting replies again",
    ):
        assert phrase in text_of(report, "-l", "1")
    sections = "Controls.*Method.*Provenance timeline.*Custody record.*exchanges.*Draft declaration"
    assert re.search(f"{sections}.*902.*Compliance desk", text_of(report))
    assert "Total document signed" in output_of("pdfsig", "-nocert", report)
    assert not re.search(rb"%%EOF.", report.read_bytes())  # PDF/A needs a line end there.
    assert re.search(r"PDF version: +1\.7", output_of("pdfinfo", report))
    texts = [stored.reply.text for stored in evidence_in(report).replies]
    assert texts == world.replies["north"][: len(texts)]


def test_a_withheld_report_verifies_and_gives_nothing_of_the_domain_away(
    workspace, world, report_of
):
    with pytest.raises(SuspectError):
        audit_of(workspace, ["Oui.", SuspectError("It refused « Bonjour »")])
    report, profile = (
        report_of(world.replies["north"], withhold=True),
        workspace.fingerprint("north").profile,
    )
    assert verified(report).verdict == "detected"
    everything = (text_of(report) + evidence_in(report).stored()).lower()
    stored = AuditStore(workspace).replies(evidence_in(report).audit.id)[0].reply
    for telling in (
        "french",
        "bonjour",
        profile.prompt_pool_sha256,
        stored.prompt,
        stored.text[:30],
    ):
        assert telling.lower() not in everything


def test_a_short_replys_colours_cannot_be_read_from_the_scores(report_of, world):
    texts = world.replies["unmarked"]
    looks = evidence_in(report_of([*texts[:20], "de la", *texts[20:22]])).looks
    for score in (look.scores[0] for look in looks[19:21]):
        assert (score.z, score.paper_z) == (round(score.z, 1), round(score.paper_z))


def test_a_suspects_text_stays_text_in_any_script(report_of):
    markup = '#panic("run") *bold* $x$ <b>'
    replies = [
        f"{markup} \0 \u202e",
        "x" * 5000,
        "模型 こんにちは 한국어 🙂 \U000323b0",
        "مرحبا بالعالم",
    ]
    report = report_of(Scripted(replies, label=markup), case=markup)
    text = text_of(report)
    assert text.count(markup) >= 3
    assert re.findall(r"\[U\+(\w+)\]", text) == ["0000", "202E", "323B0"]  # No font has the last.
    for words in ("模型", "こんにちは", "한국어", "🙂"):
        assert words in text
    assert "Arabic" in output_of("pdffonts", report)


def test_every_built_in_character_has_a_glyph(report_of):
    every = "".join(map(chr, range(sys.maxunicode // 16)))
    printable = "".join(re.findall(f"[{BUILT_IN}]", every))
    assert evidence_in(report_of(["un", printable])).replies[1].reply.text == printable


@pytest.mark.parametrize("replies", [[""], ["Un seul mot."]])
def test_a_single_reply_can_be_reported(report_of, replies):
    assert "Inconclusive" in text_of(report_of(replies))


def test_earlier_audits_of_the_suspect_and_the_case_are_listed(workspace, world, report_of):
    earlier = audit_of(workspace, world.replies["unmarked"][:3])
    other = audit_of(workspace, Scripted(["Non."], label="other"), case="Leak  A")
    text = text_of(report_of(world.replies["north"], case="leak a"))
    assert earlier.plan.id in text
    assert other.plan.id in text
    assert "audit number 2 of this suspect" in text


def test_a_report_is_not_overwritten(workspace, report):
    with pytest.raises(InputError, match="already exists"):
        run(write_report(workspace, evidence_in(report).audit.id, report))


def test_an_audit_that_was_altered_in_the_workspace_is_not_signed(workspace, tmp_path):
    audit_id = audit_of(workspace, ["Un.", "Deux."]).plan.id
    with workspace.database.writing() as connection:
        connection.execute("UPDATE replies SET record = replace(record, 'Deux', 'Trois')")
    with pytest.raises(SemfpError, match=r"altered in the workspace.*reply 2 differs"):
        run(write_report(workspace, audit_id, tmp_path / "report.pdf"))


@pytest.mark.parametrize("fault", [FAULTS["5xx"], FAULTS["reset"], (200, b"\x30\x03junk")])
def test_a_failing_authority_is_explained_and_nothing_is_recorded(workspace, report_of, fault):
    north = workspace.fingerprint("north")
    with pytest.raises(InputError, match="No timestamp authority is set"):
        stamp_commitment(workspace, north)
    with fake_api(lambda _: fault) as (url, _):
        Preferences(timestamp_authority=url).save(workspace)
        for action in (lambda: stamp_commitment(workspace, north), lambda: report_of(["Un."])):
            with pytest.raises(SemfpError, match=r"no (valid )?timestamp"):
                action()


def test_an_unfit_identity_is_refused(workspace, tmp_path):
    file = Authority(tmp_path / "ca").issue("Example Ltd", "secret", usage="keyAgreement")
    with pytest.raises(InputError, match="not its password"):
        import_identity(workspace, file, "wrong")
    with pytest.raises(InputError, match="does not allow its key to sign"):
        import_identity(workspace, file, "secret")
