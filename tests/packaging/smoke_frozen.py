"""The frozen app, with no Python to be found. Build it, and then name this file to pytest."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from semfp.audit.store import AuditStore
from support.fake_api import fake_api, replaying

APP = Path(__file__).parents[2] / "dist" / "semfp"


@pytest.fixture
def frozen(workspace, tmp_path):
    kept = ("SEMFP_HOME", "SEMFP_PASSPHRASE", "PYTHON_KEYRING_BACKEND")
    environment = {name: os.environ[name] for name in kept} | {"PATH": "", "HOME": str(tmp_path)}

    def call(*arguments, status=0):
        done = subprocess.run(
            [APP / "semfp", *arguments],
            env=environment,
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr * bool(status)

    call.environment = environment
    return call


def test_it_audits_a_file_and_an_api_and_verifies_its_report(frozen, world):
    with fake_api(replaying(world.replies["north"])) as (url, _):
        for suspect in (("--gguf", world.files["north"]), ("--api", url)):
            result = json.loads(frozen("audit", "north", *suspect, "--json"))
            assert (result["verdict"], result["statistic"]) == ("detected", "model")
    frozen("report", result["audit_id"], "--out", "report.pdf")
    assert "intact" in frozen("verify", "report.pdf")


def test_it_says_what_it_has_and_lacks(frozen, tiny_model):
    assert "runs GGUF files on" in frozen("doctor")
    assert "need the full one" in frozen("export-gguf", tiny_model, "--out", "x.gguf", status=1)
    assert len(list(APP.rglob("llama_cpp/lib/libggml-cpu-*.so"))) > 5
    notices = (APP / "THIRD-PARTY.txt").read_text("utf-8")
    assert all(name in notices for name in ("PySide6", "llama.cpp", "typst", "LESSER GENERAL"))


def test_a_dropped_file_reaches_a_verdict_in_its_window(frozen, workspace, world, qapp_args, qtbot):
    command = [APP / "semfp-gui", *qapp_args[1:], world.files["north"]]
    with subprocess.Popen(command, env=frozen.environment, stderr=subprocess.PIPE) as window:
        try:
            audits = AuditStore(workspace).audits
            qtbot.waitUntil(lambda: any(a.state == "finished" for a in audits()), timeout=60_000)
            assert audits()[0].verdict == "detected"
        finally:
            window.kill()
        assert b"Traceback" not in window.stderr.read()


def test_it_adds_itself_to_the_menu(tmp_path):
    subprocess.check_call(
        [APP / "add-to-menu.sh"], env=os.environ | {"XDG_DATA_HOME": str(tmp_path)}
    )
    entry = tmp_path / "applications" / "semfp.desktop"
    assert f'Exec="{APP}/semfp-gui" %F' in entry.read_text()
    if shutil.which("desktop-file-validate"):
        subprocess.check_call(["desktop-file-validate", entry])
