import json
import os

import pytest

from semfp.audit.exports import export_replies
from semfp.audit.record import gather_record
from semfp.audit.runner import carry_out
from semfp.audit.store import AuditStore
from semfp.control import Control
from semfp.errors import InputError, SemfpError
from semfp.events import run
from semfp.lists.rows import read_rows
from semfp.reports.identity import signing_identity
from semfp.reports.writer import write_report
from semfp.transfer.backup import back_up, describe_backups
from semfp.transfer.bundle import BUNDLE
from semfp.transfer.cases import export_case
from semfp.transfer.handing_over import disclose, hand_over
from semfp.transfer.importing import import_file
from semfp.transfer.sealed import read_sealed, write_sealed
from semfp.workspace import Workspace, deleting
from semfp.workspace.register import Register
from support.programs import FILE_PASSPHRASE
from support.reports import verified
from support.suspects import Scripted, audit_of


@pytest.fixture
def file(tmp_path):
    return tmp_path / "file.semfp"


@pytest.fixture
def elsewhere(tmp_path):
    return Workspace(tmp_path / "elsewhere")


def seeds(workspace):
    return {each.commitment: workspace.checked_seed(each) for each in workspace.fingerprints()}


def parts_of(file, kind):
    with read_sealed(file, FILE_PASSPHRASE, kind) as sealed:
        return {name: sealed.read(name) for name in sealed.sizes}


def test_a_backup_restores_keys_fingerprints_and_the_signer(workspace, elsewhere, file):
    signer = signing_identity(workspace)
    assert "Nothing here has been backed up" in describe_backups(workspace)
    assert back_up(workspace, file, FILE_PASSPHRASE).problems == []
    workspace.create_key("later")
    assert "It lacks: later." in describe_backups(workspace)

    elsewhere.create_key("Owner")  # Another key of the same name.
    for _ in range(2):
        import_file(elsewhere, file, FILE_PASSPHRASE)
    assert [key.name for key in elsewhere.keys()] == ["Owner", "owner-2"]  # noqa: SIM118
    assert seeds(elsewhere) == seeds(workspace)
    assert signing_identity(elsewhere).certificates == signer.certificates
    assert elsewhere.reference(workspace.fingerprint("north").profile)


def test_a_lost_key_is_named_and_never_overwrites_the_backup_that_has_it(workspace, file):
    before = seeds(workspace)
    back_up(workspace, file, FILE_PASSPHRASE)
    workspace.secrets.delete(workspace.key("owner").secret)
    with pytest.raises(SemfpError, match="'owner' is missing"):
        back_up(workspace, file, FILE_PASSPHRASE, overwrite=True)
    import_file(workspace, file, FILE_PASSPHRASE)
    assert seeds(workspace) == before


def test_a_deleted_key_comes_back_unless_the_user_insists(workspace, file):
    before = seeds(workspace)
    deleting.delete_key(workspace, "owner")
    with pytest.raises(InputError, match="was deleted"):
        seeds(workspace)
    back_up(workspace, file, FILE_PASSPHRASE)
    deleting.undelete_key(workspace, "owner")
    assert seeds(workspace) == before
    with pytest.raises(InputError, match="cannot be detected: north, south, west"):
        deleting.destroy_key(workspace, "owner", "yes")
    deleting.destroy_key(workspace, "owner", "owner")
    assert workspace.secrets.find(workspace.key("owner").secret) is None
    with pytest.raises(InputError, match="Only a backup"):
        deleting.undelete_key(workspace, "owner")
    import_file(workspace, file, FILE_PASSPHRASE)
    assert seeds(workspace) == before


def test_a_disclosure_is_logged_and_exposes_no_other_fingerprint(workspace, file):
    disclose(workspace, "north", "Their expert", file, FILE_PASSPHRASE)
    everything = b"".join(parts_of(file, "disclosure").values())
    north, *others = workspace.fingerprints()
    hidden = [workspace.secrets.read(workspace.key("owner").secret).hex(), "South Ltd"]
    hidden += [
        text for f in others for text in (f.id, f.commitment, workspace.checked_seed(f).hex())
    ]
    assert [text for text in hidden if text.encode() in everything] == []
    assert north.profile.reference_sha256[0] not in parts_of(file, "disclosure")
    assert Register(workspace).entries(north.commitment)[-1].facts["To"] == "Their expert"


def altered(edit):
    def damage(file):
        parts = parts_of(file, "hand-over")
        bundle = json.loads(parts[BUNDLE])
        edit(bundle["fingerprints"][0]["fingerprint"]["profile"], parts)
        write_sealed(
            file, "hand-over", FILE_PASSPHRASE, parts | {BUNDLE: json.dumps(bundle).encode()}
        )

    return damage


def rewritten(change):
    return lambda file: file.write_bytes(change(file.read_bytes()))


def holding(content):
    return lambda file: write_sealed(file, "hand-over", FILE_PASSPHRASE, {BUNDLE: content()})


DAMAGE = {
    "green_per_256: Field required": altered(lambda profile, _: profile.pop("green_per_256")),
    "scheme: Input should be 1": altered(lambda profile, _: profile.update(scheme=2)),
    "do not give its commitment": altered(lambda profile, _: profile.update(green_per_256=128)),
    "The tokenizer in this file": altered(
        lambda p, parts: parts.update({p["tokenizer_sha256"]: b"{}"})
    ),
    "cut short": rewritten(lambda content: content[:-1]),
    "part of it has changed": rewritten(lambda c: c[:-9] + bytes([c[-9] ^ 1]) + c[-8:]),
    "scrypt_log2_n": rewritten(lambda content: content.replace(b'_n":15', b'_n":30', 1)),
    "does not open": rewritten(lambda content: content.replace(b"hand-over", b"backup", 1)),
    "not one of semfp's": rewritten(lambda _: os.urandom(5000)),
    "too many values": holding(lambda: b'{"fingerprints":[' + b"0," * 2_000_000 + b"0]}"),
    "over 250 MB": holding(lambda: bytes(250_000_001)),
    "recursion limit": holding(lambda: b"[" * 100_000),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_hand_over_is_refused_by_its_cause(workspace, elsewhere, file, cause):
    hand_over(workspace, ["north"], "A colleague", file, FILE_PASSPHRASE)
    DAMAGE[cause](file)
    with pytest.raises(InputError, match=cause):
        import_file(elsewhere, file, FILE_PASSPHRASE)
    assert elsewhere.fingerprints() == []


def test_a_case_moves_whole_and_follows_its_audits(workspace, elsewhere, world, file, tmp_path):
    suspect = Scripted(world.replies["unmarked"])
    outside = audit_of(workspace, suspect, max_queries=2).plan
    plan = audit_of(workspace, suspect, max_queries=3, case="Leak", statistic="model").plan
    audit_of(workspace, Scripted(["Non."], label="unrelated"))

    def move(source, target, **settings):
        export_case(source, "leak", file, FILE_PASSPHRASE, overwrite=True, **settings)
        import_file(target, file, FILE_PASSPHRASE)

    def records(workspace):
        return [gather_record(AuditStore(workspace), each.id) for each in (outside, plan)]

    move(workspace, elsewhere)
    assert records(elsewhere) == records(workspace)
    assert (len(AuditStore(elsewhere).audits()), elsewhere.fingerprints()) == (2, [])
    assert verified(run(write_report(elsewhere, plan.id, tmp_path / "report.pdf"))).finding

    move(workspace, elsewhere, fingerprints_to="A colleague")
    run(carry_out(elsewhere, plan, suspect, 6, "budget", Control()))
    move(elsewhere, workspace)
    assert len(records(workspace)[1].looks) == 6
    for each in (workspace, elsewhere):
        run(carry_out(each, plan, suspect, 8, "budget", Control()))
    with pytest.raises(InputError, match="both here and there"):
        move(elsewhere, workspace)


def test_replies_export_as_text(workspace, tmp_path):
    texts = ["=1+1", ' @x, "é"\nligne', "🙂 \u2028 fin"]
    audit_id = audit_of(workspace, texts).plan.id
    lines, table = (export_replies(workspace, audit_id, tmp_path / n) for n in ("a.jsonl", "a.CSV"))
    assert [reply for _, reply in read_rows(lines, "response")] == texts
    assert [reply for _, reply in read_rows(table, "response")] == [
        f"'{texts[0]}",
        f"'{texts[1]}",
        texts[2],
    ]
