"""Checks that the docs are enough to recompute a report, and that they have not drifted."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from semfp.events import run
from semfp.reports.writer import write_report
from semfp.transfer.handing_over import disclose
from semfp.watermark.profile import Profile, derive_colouring, derive_commitment, derive_seed
from semfp.watermark.sequential import Spending
from semfp.watermark.tail import NullDistribution
from support import command_reference
from support.programs import FILE_PASSPHRASE, output_of
from support.suspects import audit_of

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
FORMATS = (ROOT / "docs/formats.md").read_text("utf-8")
VECTORS = json.loads(FORMATS.split("```json")[1].strip("`\n"))
SCRIPT = ROOT / "docs/recompute.py"


def test_the_vectors_follow_from_the_page_and_from_the_app():
    script = runpy.run_path(SCRIPT)
    derive, constants = script["derive"], re.findall(r"\| `(table|model)` \|(.*)\|", FORMATS)
    assert {name: tuple(map(float, row.split("|"))) for name, row in constants} == script[
        "CONSTANTS"
    ]
    key, profile = bytes.fromhex(VECTORS["key"]), Profile.parse(json.dumps(VECTORS["profile"]))
    seed, digest = (
        derive(key, "seed", bytes.fromhex(VECTORS["id"])),
        script["record_hash"](VECTORS["profile"]),
    )
    colour_key = derive(seed, "colours", digest)
    assert digest.hex() == VECTORS["profile_sha256"] == profile.digest()
    assert seed.hex() == VECTORS["seed"] == derive_seed(key, VECTORS["id"]).hex()
    assert colour_key.hex() == VECTORS["colour_key"]
    commitment = derive(seed, "commitment", digest).hex()
    assert commitment == VECTORS["commitment"] == derive_commitment(seed, profile)
    for previous in (0, 151935):
        green = [each for each in range(48) if script["is_green"](colour_key, 64, previous, each)]
        row = derive_colouring(seed, profile).row(previous, 48)
        assert green == VECTORS[f"green_after_{previous}"] == np.flatnonzero(row).tolist()

    tail = VECTORS["tail"]
    null = NullDistribution(np.array(tail["weights"]), np.array(tail["counts"]), 0.25)
    assert null.log_upper_tail(tail["score"]) == pytest.approx(tail["log_bound"])
    assert null.z(tail["score"]) == pytest.approx(tail["z"])
    for look, boundary in VECTORS["boundaries"].items():
        assert Spending(1e-6, 1, 1).boundary(int(look)) == pytest.approx(boundary)


@pytest.mark.parametrize(
    ("model", "statistic", "replies", "verdict"),
    [
        ("north", "table", 14, "detected"),
        ("north", "model", 14, "detected"),
        ("unmarked", "model", 60, "not_detected"),
        ("unmarked", "table", 1, "inconclusive"),
    ],
)
def test_the_script_reproduces_a_report_without_semfp(
    workspace, world, tmp_path, model, statistic, replies, verdict
):
    texts = world.replies[model][:replies]
    untidy = ["", f"<think>Hm.</think> {texts[0]}\r\n", *texts]
    standing = audit_of(workspace, untidy, statistic=statistic, until="budget")
    report = run(write_report(workspace, standing.plan.id, tmp_path / "report.pdf"))
    disclosure = disclose(workspace, "north", "An expert", tmp_path / "d.semfp", FILE_PASSPHRASE)
    output_of("pdfdetach", "-saveall", "-o", tmp_path, report)
    (tmp_path / "semfp.py").write_text("raise SystemExit('semfp was imported')")
    command = [sys.executable, SCRIPT, tmp_path / "evidence.json", disclosure]
    found = json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": tmp_path}))
    stated = json.loads((tmp_path / "evidence.json").read_bytes())
    assert found["commitment"] == workspace.fingerprint("north").commitment
    assert found["verdict"] == stated["verdict"] == verdict
    assert found["log10_p"] == pytest.approx(stated["log10_p"], rel=1e-9, abs=1e-9)


def test_the_command_reference_is_current():
    advice = "run: python tests/support/command_reference.py"
    assert command_reference.PAGE.read_text("utf-8") == command_reference.render(), advice


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
