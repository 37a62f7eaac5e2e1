import json
import re

import pytest

from semfp.audit.store import AuditStore
from support.fake_api import fake_api, replaying
from support.killing import kill_and_resume
from support.programs import semfp


def test_from_audit_to_verified_report(workspace, world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = json.loads(semfp("audit", "north", "--gguf", world.files["north"], "--json").stdout)
    assert result["verdict"] == "detected"
    assert 1 <= result["detected_at"] <= result["queries"] < result["scored_pairs"]
    assert min(result["z"], result["paper_z"], result["tokens"], -result["log10_p"]) > 0
    assert result["audit_id"] in semfp("list").stdout

    semfp("report", result["audit_id"], "--out", "report.pdf")
    assert "intact" in semfp("verify", "report.pdf").stdout
    semfp("case", "note", "NORTH.gguf", "Sent to counsel.")
    assert re.search(
        "(?s)as report.pdf.*Sent to counsel", semfp("case", "show", "north.gguf").stdout
    )
    content = bytearray((tmp_path / "report.pdf").read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "report.pdf").write_bytes(content)
    assert "Verification failed" in semfp("verify", "report.pdf", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("audit north", "Name one suspect"),
        ("audit east --gguf absent.gguf", "no fingerprint named"),
        ("audit north --gguf absent.gguf", "Cannot read"),
        ("audit north --gguf absent.gguf --alpha nan", "α must be"),
        ("embed new --key owner --model m --out o --minutes 0", "minutes"),
        ("audit north --api http://127.0.0.1:1 --max-spend 5", "needs the price"),
        ("audit north --service telex", "Choose from: openai"),
        ("lab north --text maths", "a set and a file"),
        ("report 123 --out absent.pdf", "no audit"),
        ("verify absent.pdf", "Cannot read"),
        ("register release north --date 01/02/2026", "year-month-day"),
        ("key delete owner --destroy yes", "north, south, west"),
    ],
)
def test_bad_input_exits_with_2(workspace, arguments, cause):
    assert cause in semfp(*arguments.split(), status=2).stderr


def test_a_failed_job_exits_with_1_and_cannot_drive_the_terminal(workspace):
    with fake_api(lambda _: (401, "no"), ["\x1b[2J"]) as (url, _):
        assert "API key" in semfp("audit", "north", "--api", url, status=1).stderr
    with fake_api(replaying(["un"]), ["\x1b[2J"]) as (url, _):
        result = semfp("audit", "north", "--api", url, "--max-queries", 1)
    assert "[2J" in result.stderr
    assert "\x1b" not in result.stderr + result.stdout


def test_a_killed_audit_resumes_with_nothing_lost_or_repeated(workspace, world, monkeypatch):
    monkeypatch.setenv("SEMFP_API_KEY", "test-credential-0123456789")
    with fake_api(replaying(world.replies["unmarked"], 0.02)) as (url, requests):
        arguments = ("north", "--api", url, "--max-queries", 400, "--statistic", "table")
        audit_id = kill_and_resume(workspace, arguments, requests, kills=5, replies_between=40)
        monkeypatch.delenv("SEMFP_API_KEY")
        semfp("resume", audit_id, "--max-queries", 401)
        assert "Deleted" in semfp("forget", url).stdout
    assert requests[-1].headers["Authorization"] == "Bearer test-credential-0123456789"
    assert b"test-credential" not in workspace.database.path.read_bytes()


def test_each_kind_of_suspect_can_be_checked(workspace, world, tiny_model, tmp_path):
    assert "Quantisation: Q8_0" in semfp("check", "--gguf", world.files["north"]).stdout
    assert "Architecture: llama" in semfp("check", "--folder", tiny_model).stdout
    with fake_api(lambda _: (200, {"data": {"text": "Hi there"}})) as (url, _):
        (tmp_path / "request.txt").write_text(f"curl {url} -d q=Salut")
        assert "found at: data.text" in semfp("check", "--curl", tmp_path / "request.txt").stdout
    assert AuditStore(workspace).audits() == []


def test_a_transcript_can_be_audited(workspace, world, tmp_path):
    (path := tmp_path / "replies.json").write_text(json.dumps(world.replies["north"]))
    result = json.loads(semfp("audit", "north", "--transcript", path, "--json").stdout)
    assert result["verdict"] == "detected"


def test_a_model_is_checked_before_and_after_marking(workspace, tiny_model):
    said = semfp("preflight", "--model", tiny_model, "--domain", "Maths").stdout
    assert re.search(r"maths: \d\.\d bits.*\nEstimate on \w+: up to", said)
    assert "detected at reply" in semfp("release-check", "north").stdout


def test_the_lab_prints_a_list_and_keeps_its_results(workspace):
    (result,) = json.loads(semfp("lab", "north", "--scenario", "Wanda-20", "--json").stdout)
    assert (result["scenario"], result["verdict"]) == ("wanda-20", "detected")
    assert f"Detected at reply {result['detected_at']}\n" in semfp("scenarios", "north").stdout


def test_the_doctor_names_the_keyring_and_the_builds(workspace):
    said = semfp("doctor").stdout
    assert re.search(r"Keyring: .*vault.*\n.*\n.*llama-cpp-python 0.*\n.*torch 2", said)


def test_planning_and_controls(workspace, world):
    assert "costing" in semfp("plan", "north", "--price", 10).stdout
    suspect = ("--gguf", world.files["south"])
    result = json.loads(semfp("audit", "north", *suspect, "--all-copies", "--json").stdout)
    assert (result["verdict"], result["recipient"]) == ("detected", "South Ltd")
    assert "Detected:" not in semfp("control", result["audit_id"], "unmarked").stdout
