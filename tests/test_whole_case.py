"""From release to an opposing expert's check: three computers, each with a keyring of its own."""

import json
import os
import shlex
import subprocess
from contextlib import ExitStack

import keyring.core
import pytest

from semfp.watermark.profile import derive_colour_key
from semfp.workspace import Workspace
from support import secret_service
from support.authority import Authority
from support.fake_api import FAULTS, fake_api, replaying
from support.programs import FILE_PASSPHRASE, output_of, semfp
from support.reports import evidence_in, text_of
from support.small_domain import small_domain

API_KEY = "test-credential-0123456789"


class Computer:
    def __init__(self, folder, bus, has_torch):
        folder.mkdir()
        self.home, self.log = folder / "home", folder / "terminal.log"
        self.variables = os.environ | {
            "SEMFP_HOME": str(self.home),
            "DBUS_SESSION_BUS_ADDRESS": bus,
        }
        del self.variables["SEMFP_PASSPHRASE"], self.variables["PYTHON_KEYRING_BACKEND"]
        if not has_torch:
            (folder / "torch.py").write_text("raise SystemExit('torch was imported')")
            self.variables |= {"PYTHONPATH": str(folder), "HF_HUB_OFFLINE": "1"}

    def __call__(self, command, **variables):
        result = semfp(*shlex.split(command), env=self.variables | variables)
        with self.log.open("a") as log:
            log.write(result.stdout + result.stderr)
        return result.stdout


@pytest.fixture
def computers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        yield [
            Computer(
                tmp_path / name, stack.enter_context(secret_service.running()), name == "engineer"
            )
            for name in ("engineer", "investigator", "expert")
        ]


def test_the_whole_case(computers, tiny_model, tmp_path, monkeypatch):
    engineer, investigator, expert = computers
    authority = Authority(tmp_path / "authority")
    with authority.serving() as (stamps, stamp_requests):
        engineer("key new company")
        Workspace(engineer.home).add(small_domain(every=8, prompts=60))
        engineer(
            f"embed v1 --key company --model {tiny_model} --domain small --out marked --delta 5 "
            "--steps 80 --strength 0 --recipient North --recipient South --recipient West"
        )
        engineer("export-gguf marked/south --quant Q4_0 --out leaked.gguf")
        assert stamp_requests == []
        engineer(f"settings --timestamp-authority {stamps}")
        engineer("register stamp v1-south")
        engineer("register release v1-south --date 2026-04-01 --file leaked.gguf")
        (tmp_path / "licence.txt").write_text("Not to be passed on.")
        engineer("register attach v1-south licence.txt")
        engineer("hand-over v1-north v1-south v1-west --to Compliance --out copies.semfp")

        investigator("import copies.semfp")
        investigator(f"settings --operator 'Compliance desk' --timestamp-authority {stamps}")
        investigator(f"identity import {authority.issue('Example Ltd', FILE_PASSPHRASE)}")
        options = "--all-copies --case Leak --authority 'Public download' --max-queries 60 --json"
        of_file = json.loads(investigator(f"audit v1-north --gguf leaked.gguf {options}"))
        investigator(f"export-replies {of_file['audit_id']} --out replies.jsonl")
        texts = [json.loads(line)["response"] for line in (tmp_path / "replies.jsonl").open()]
        faults, replay = [FAULTS["5xx"]], replaying(texts)

        def respond(request):
            return faults.pop() if faults and not request.is_trial else replay(request)

        with fake_api(respond) as (url, _):
            audit = f"audit v1-north --api {url} {options}"
            of_api = json.loads(investigator(audit, SEMFP_API_KEY=API_KEY))
        assert [(each["verdict"], each["recipient"]) for each in (of_file, of_api)] == [
            ("detected", "South")
        ] * 2
        investigator(f"report {of_api['audit_id']} --out report.pdf")
        assert len(stamp_requests) == 2
    investigator("disclose v1-south --to 'Their expert' --out disclosure.semfp --model")

    report = tmp_path / "report.pdf"
    trust = f"--trust {authority.root} --trust-authority {authority.root}"
    said = expert(f"verify report.pdf {trust} --disclosure disclosure.semfp --save-timestamps .")
    for phrase in (
        "signer is one that you trust",
        "Example Ltd",
        "Running the unmarked model again",
    ):
        assert phrase in said
    assert not expert.home.exists()
    commands = [line for line in said.splitlines() if line.startswith("openssl")]
    assert len(commands) == 2
    for command in commands:
        arguments = shlex.split(command.replace("AUTHORITY.pem", str(authority.root)))
        assert b"Verification: OK" in subprocess.check_output(arguments)
    assert "Signature is Valid" in output_of("pdfsig", "-nocert", report)
    for phrase in (
        of_file["audit_id"],
        "before this audit",
        "2026-04-01",
        "licence.txt",
        "1 failed",
    ):
        assert phrase in text_of(report)
    evidence = evidence_in(report)
    assert "HTTP 502" in evidence.errors[0]
    assert "authorization: Bearer [credential]" in evidence.replies[0].reply.request

    expert("import disclosure.semfp")
    again = json.loads(expert("audit v1-south --gguf leaked.gguf --until verdict --json"))
    assert again["verdict"] == "detected"
    assert [each.name for each in Workspace(expert.home).fingerprints()] == ["v1-south"]

    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", engineer.variables["DBUS_SESSION_BUS_ADDRESS"])
    monkeypatch.delenv("PYTHON_KEYRING_BACKEND")
    monkeypatch.setattr(keyring.core, "_keyring_backend", None)
    assert leaks(Workspace(engineer.home), tmp_path) == []


def leaks(workspace, folder):
    secrets = [workspace.secrets.read(workspace.key("company").secret)]
    for each in workspace.fingerprints():
        secrets += [seed := workspace.checked_seed(each), derive_colour_key(seed, each.profile)]
    spellings = [*secrets, *(each.hex().encode() for each in secrets)]
    spellings += [FILE_PASSPHRASE.encode(), API_KEY.encode()]
    files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert not [path for path in files if path.name == "vault.json"]
    files["the pages"] = text_of(folder / "report.pdf").encode()
    return [path for path, content in files.items() if any(each in content for each in spellings)]
