import base64
import json
import re
import time
import zlib
from io import BytesIO

import numpy as np
import pytest
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.pdf_utils.writer import PageObject

from semfp.audit.expected import pack_expected, unpack_expected
from semfp.audit.looks import PlanScorer
from semfp.audit.standing import Standing
from semfp.errors import InputError, VerificationError
from semfp.events import run
from semfp.reports.content import report_content
from semfp.reports.evidence import Evidence, gather_evidence
from semfp.reports.identity import create_identity, signing_identity
from semfp.reports.typesetting import typeset
from semfp.reports.verifier import verify_report
from semfp.reports.writer import sign
from semfp.transfer.bundle import bundle_parts
from semfp.transfer.handing_over import disclose
from semfp.transfer.sealed import write_sealed
from semfp.watermark.profile import derive_colouring
from semfp.watermark.table import PairAmounts
from support.authority import Authority
from support.programs import FILE_PASSPHRASE
from support.reports import verified
from support.suspects import audit_of


class Forger:
    """The owner, who can sign anything."""

    def __init__(self, workspace, folder, replies, **settings):
        self.workspace, self._folder = workspace, folder
        audit_of(workspace, ["Un."])
        audit_id = audit_of(workspace, replies, until="budget", **settings).plan.id
        self.identity = signing_identity(workspace)
        self.evidence = gather_evidence(workspace, audit_id, self.identity.certificates)
        self._pages = typeset("report.typ", report_content(self.evidence, "Owner"))

    def signed(self, evidence, identity=None):
        (path := self._folder / "forged.pdf").write_bytes(
            sign(self._pages, evidence, identity or self.identity)
        )
        return path

    def edited(self, edit):
        fields = json.loads(self.evidence.stored())
        edit(fields)
        return self.signed(Evidence.parse(json.dumps(fields)))

    def claiming(self, looks, **changes):
        """With a verdict that follows from these scores."""
        standing, audit = Standing.of(self.evidence.audit.plan, looks), self.evidence.audit
        status = audit.status.model_copy(update={"verdict": standing.verdict})
        changes |= {
            "looks": looks,
            "verdict": standing.verdict,
            "log10_p": standing.leading.log10_p,
        }
        changes["audit"] = audit.model_copy(update={"status": status})
        return self.signed(self.evidence.model_copy(update=changes))

    def disclosing(self, name="north", **settings):
        out = self._folder / "disclosure.semfp"
        disclose(
            self.workspace, name, "An expert", out, FILE_PASSPHRASE, overwrite=True, **settings
        )
        return {"disclosure": out, "passphrase": FILE_PASSPHRASE}


@pytest.fixture
def forger(workspace, world, tmp_path):
    return Forger(workspace, tmp_path, world.replies["unmarked"][:12])


def plan(fields):
    return fields["audit"]["plan"]


EDITS = {
    "replies: reply 2 differs": lambda f: f["replies"][1]["reply"].update(text="Non."),
    "replies: reply 3 is missing": lambda f: f["replies"].pop(2),
    "replies: a reply has been added": lambda f: f["replies"].append(f["replies"][0]),
    "replies: they are out of order": lambda f: f["replies"].reverse(),
    "replies: a score is missing": lambda f: f["looks"].pop(),
    "plan: it is not the one": lambda f: plan(f).update(alpha=0.05),
    "plan: its stopping rule": lambda f: f["audit"]["status"]["runs"][0].update(until="verdict"),
    "plan: its prompts": lambda f: f["own_prompts"].append("Picked with the key."),
    "plan: an earlier audit": lambda f: f["related"].clear(),
    "profile: it is not the one": lambda f: plan(f)["claims"][0]["profile"].update(recipient="X"),
    "verdict: it does not follow": lambda f: f.update(verdict="detected"),
    "verdict: the strength": lambda f: f.update(log10_p=-50.0),
    "custody chain: it is broken before link 3": lambda f: f["chain"].pop(2),
    "timestamps: the signature's has been removed": lambda f: f.update(is_timestamped=True),
}


def test_each_signed_edit_fails_at_its_own_step(forger):
    assert verified(forger.signed(forger.evidence)).verdict == forger.evidence.verdict
    for step, edit in EDITS.items():
        with pytest.raises(VerificationError, match=f"while checking the {step}"):
            verified(forger.edited(edit))


def test_changing_any_byte_fails(report):
    content = report.read_bytes()
    container = re.search(rb"/Contents\s*<3082[0-9A-F]+>", content)
    positions = [
        *range(0, len(content), len(content) // 40),
        *range(container.start(), container.end(), 97),
        len(content) - 1,
    ]
    for position in positions:
        other = b"1" if content[position] == ord("0") else b"0"
        report.write_bytes(content[:position] + other + content[position + 1 :])
        with pytest.raises(VerificationError):
            verified(report)
    for damaged in (content + b"\n", content[:-9], b""):
        report.write_bytes(damaged)
        with pytest.raises(VerificationError):
            verified(report)


def test_a_page_appended_after_signing_fails(report):
    document = IncrementalPdfFileWriter(BytesIO(report.read_bytes()))
    document.insert_page(PageObject([], (0, 0, 595, 842)))
    with report.open("wb") as file:
        document.write(file)
    with pytest.raises(VerificationError, match="signature: something was added after"):
        verified(report)


def test_intact_signed_by_and_trusted_are_told_apart(forger, workspace, tmp_path):
    report, own = forger.signed(forger.evidence), forger.identity
    (certificate := tmp_path / "own.pem").write_text(own.certificate_pem)
    assert "NOT CONFIRMED" in verified(report).headline
    typed = ":".join(re.findall("..", own.certificate_sha256.upper()))
    for checks in ({"signer_sha256": typed}, {"trusted_signers": [certificate]}):
        assert verified(report, **checks).signer.is_trusted
    with pytest.raises(VerificationError, match="signer: no certificate that you named"):
        verified(report, trusted_signers=[Authority(tmp_path / "ca").root])

    namesake = create_identity(workspace, own.name)
    with pytest.raises(VerificationError, match="signer: it was written for one signer"):
        verified(forger.signed(forger.evidence, namesake))
    rewritten = forger.evidence.model_copy(update={"signer_certificates": namesake.certificates})
    report = forger.signed(rewritten, namesake)
    assert not verified(report).signer.is_trusted
    for checks in ({"signer_sha256": typed}, {"trusted_signers": [certificate]}):
        with pytest.raises(VerificationError, match="checking the signer"):
            verified(report, **checks)


def test_the_wrong_seed_fails(forger, workspace):
    report = forger.signed(forger.evidence)
    with pytest.raises(VerificationError, match=r"seed: .* did not test"):
        verified(report, **forger.disclosing("south"))
    checks = forger.disclosing()
    assert "follow from the replies" in verified(report, **checks).recomputed[0]
    parts = bundle_parts(
        workspace, [(workspace.fingerprint("north"), bytes(32))], with_models=False
    )
    write_sealed(checks["disclosure"], "disclosure", FILE_PASSPHRASE, parts)
    with pytest.raises(VerificationError, match="seed: it does not give the commitment"):
        verified(report, **checks)


def test_invented_figures_fail_against_the_disclosure(forger, workspace, world):
    marked = audit_of(workspace, world.replies["north"][:12], until="budget").plan.id
    report = forger.claiming(gather_evidence(workspace, marked, ["0" * 64]).looks)
    assert verified(report).verdict == "detected"
    with pytest.raises(VerificationError, match="recomputing the scores: that after reply 1"):
        verified(report, **forger.disclosing())


def test_counts_chosen_with_the_colours_are_exposed(workspace, world, tmp_path):
    forger = Forger(workspace, tmp_path, world.replies["unmarked"][:8], statistic="model")
    evidence, north = forger.evidence, workspace.fingerprint("north")
    honest = verified(forger.signed(evidence), **forger.disclosing(with_models=True))
    assert "Running the unmarked model again" in honest.recomputed[-1]

    colouring = derive_colouring(workspace.checked_seed(north), north.profile)
    scorer, looks, packed = PlanScorer(workspace, evidence.audit.plan), [], []
    for stored, counts in zip(evidence.replies, evidence.expected_counts, strict=True):
        true = unpack_expected(base64.b64decode(counts))
        slanted = PairAmounts(
            true.pairs, np.where(colouring.is_green(true.pairs), 0, 9 * true.amounts)
        )
        looks.append(scorer.look(stored.reply, *scorer.read([stored.reply]), slanted))
        packed.append(base64.b64encode(pack_expected(slanted)).decode())
    report = forger.claiming(looks, expected_counts=packed)
    without_model = verified(report, **forger.disclosing())
    assert without_model.verdict == "detected"
    assert re.search(r"operator's word.* \d bits", without_model.recomputed[-1])
    with pytest.raises(VerificationError, match="running the unmarked model again"):
        verified(report, **forger.disclosing(with_models=True))


def test_a_file_that_unpacks_to_gigabytes_is_refused_quickly(tmp_path):
    packer = zlib.compressobj()
    first = packer.compress(bytes(2**24)) + packer.flush(zlib.Z_FULL_FLUSH)
    again = packer.compress(bytes(2**24)) + packer.flush(zlib.Z_FULL_FLUSH)
    stream = first + again * 250
    table = b"<</Type/XRef/Size 9/W[1 2 1]/Root 1 0 R/Filter/FlateDecode/Length %d>>" % len(stream)
    body = b"1 0 obj\n%b\nstream\n%b\nendstream\nendobj\nstartxref\n9\n%%%%EOF\n" % (table, stream)
    (path := tmp_path / "bomb.pdf").write_bytes(b"%PDF-1.7\n" + body)
    started = time.monotonic()
    with pytest.raises(VerificationError, match="while reading the"):
        run(verify_report(path))
    with path.open("wb") as file:
        file.truncate(10**9 + 1)
    with pytest.raises(InputError, match="larger than any report"):
        run(verify_report(path))
    assert time.monotonic() - started < 20  # Far from the minutes that reading either would take.
