"""The frozen app, with no Python to be found. Build it, and then name this file to pytest."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import openpyxl
import pytest
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from semfp.audit.store import AuditStore
from semfp.transfer.handing_over import disclose
from support.fake_api import fake_api, replaying
from support.programs import FILE_PASSPHRASE
from support.reports import evidence_in, verified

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


def test_it_audits_a_file_and_an_api_and_verifies_its_report(frozen, workspace, world, tmp_path):
    with fake_api(replaying(world.replies["north"])) as (url, _):
        for suspect in (("--gguf", world.files["north"]), ("--api", url)):
            result = json.loads(frozen("audit", "north", *suspect, "--json"))
            assert (result["verdict"], result["statistic"]) == ("detected", "model")
    frozen("report", result["audit_id"], "--out", "report.pdf")
    assert "intact" in frozen("verify", "report.pdf")

    # The app has its own versions of the libraries, and they must score alike.
    report, seed = tmp_path / "report.pdf", tmp_path / "seed.semfp"
    disclose(workspace, "north", "An expert", seed, FILE_PASSPHRASE)
    assert verified(report, disclosure=seed, passphrase=FILE_PASSPHRASE).recomputed
    assert "tokenizers" in evidence_in(report).chain[1].facts["software"]


def test_it_keeps_a_key_in_the_keyring(frozen, real_keyring):
    frozen.environment |= {"DBUS_SESSION_BUS_ADDRESS": os.environ["DBUS_SESSION_BUS_ADDRESS"]}
    del frozen.environment["PYTHON_KEYRING_BACKEND"]
    assert "in the keyring" in frozen("key", "new", "second")


def test_it_loads_no_library_from_the_working_folder(frozen, world, tmp_path):
    shutil.copy(next(APP.rglob("libggml-cpu-x64.so")), tmp_path)
    frozen.environment |= {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(tmp_path / "loaded")}
    frozen("check", "--gguf", world.files["north"])
    loaded = "".join(each.read_text() for each in tmp_path.glob("loaded.*"))
    assert "llama_cpp/lib/libggml-cpu-" in loaded
    assert f"{tmp_path}/libggml" not in loaded


def test_it_reads_a_workbook(frozen, world, tmp_path):
    book = openpyxl.Workbook()
    for text in ["response", *world.replies["north"][:30]]:
        book.active.append([ILLEGAL_CHARACTERS_RE.sub("", text)])
    book.save(tmp_path / "replies.xlsx")
    assert frozen("audit", "north", "--transcript", "replies.xlsx").startswith("Detected")


def test_it_says_what_it_has_and_lacks(frozen, tiny_model):
    assert re.search("runs GGUF files on .* built with (?!no ext)", frozen("doctor"))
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
