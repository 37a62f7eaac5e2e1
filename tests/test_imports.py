import subprocess
import sys

AUDIT_AND_VERIFY = """
import sys
from pathlib import Path
from semfp.audit.planning import AuditRequest
from semfp.audit.runner import audit
from semfp.events import run
from semfp.reports.verifier import verify_report
from semfp.reports.writer import write_report
from semfp.suspects.local.gguf_file import GgufFile
from semfp.workspace import Workspace
import semfp_gui.app

workspace = Workspace()
standing = run(audit(workspace, AuditRequest(fingerprint="north"), GgufFile(Path(sys.argv[1]))))
report = run(write_report(workspace, standing.plan.id, Path(sys.argv[2])))
print(standing.plan.statistic, run(verify_report(report)).verdict)
"""
IMPORT_THE_LIBRARY = """
import importlib, pkgutil, semfp
for module in pkgutil.walk_packages(semfp.__path__, "semfp."):
    if module.name != "semfp.__main__":
        print(importlib.import_module(module.name).__name__)
"""


def run_without(packages, script, folder, monkeypatch, *arguments):
    """Child processes inherit the ban."""
    for package in packages:
        (folder / f"{package}.py").write_text(f"raise SystemExit('{package} was imported')")
    monkeypatch.setenv("PYTHONPATH", str(folder))
    return subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)


def test_the_window_audits_and_reports_need_no_torch(workspace, world, tmp_path, monkeypatch):
    arguments = (world.files["north"], tmp_path / "report.pdf")
    banned = ("torch", "transformers")
    printed = run_without(banned, AUDIT_AND_VERIFY, tmp_path, monkeypatch, *arguments)
    assert printed == "model detected\n"


def test_the_library_needs_no_qt(tmp_path, monkeypatch):
    banned = ("PySide6", "pyqtgraph", "semfp_gui")
    assert "semfp.cli.commands" in run_without(banned, IMPORT_THE_LIBRARY, tmp_path, monkeypatch)
