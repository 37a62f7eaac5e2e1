"""Each feature through the window, the CLI and the library, at the usual size and ten times it.

It needs a display: run it under `xvfb-run` if there is none. The window's cell also has the time
for which the click held its event loop, and the longest for which anything held it afterwards.
"""

# ruff: noqa: I001 - `semfp_gui` must come before Qt.
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest.mock import patch

from bench import Bench, print_row
from feature_sizes import PASSPHRASE, SIZES, STREAMED_PER_S, Paced, Scene
from timing import command, in_window, seconds

from semfp.audit.cases import find_case, list_cases
from semfp.audit.exports import export_replies
from semfp.audit.runner import audit, recall
from semfp.child import Child
from semfp.control import Control
from semfp.demo import MODEL
from semfp.diagnostics import diagnose
from semfp.domains.own import DomainRequest, add_domain
from semfp.embedding.export import export_gguf
from semfp.embedding.job import embed
from semfp.embedding.order import EmbedRequest
from semfp.embedding.recipe import Recipe
from semfp.events import run
from semfp.lab.job import run_lab
from semfp.lab.request import LabRequest
from semfp.reports.identity import signing_identity
from semfp.reports.verifier import verify_report
from semfp.reports.writer import write_report
from semfp.suspects.api.connection import Connection
from semfp.suspects.api.suspect import Api
from semfp.suspects.local.gguf_file import GgufFile
from semfp.suspects.transcript import Transcript
from semfp.transfer.backup import back_up
from semfp.transfer.cases import export_case
from semfp.transfer.handing_over import hand_over
from semfp.transfer.importing import import_file
from semfp.workspace import Workspace
from semfp.workspace.register import Register
from semfp_gui.pages import audit_view, case_view, fingerprint_view, fingerprints, keys
from semfp_gui.responsiveness import stay_responsive
from semfp_gui.widgets import importing
from semfp_gui.window import MainWindow
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

# It hooks in as the collector is turned on, since importing the window here would change the order.
LAUNCH = """
import gc, os, sys
from semfp_gui import launch
def watch():
    enable()
    home = sys.modules["semfp_gui.pages.home"].Home
    def shown(self, event, show=home.showEvent):
        self.reloader.loaded.connect(lambda: (self.window().repaint(), os._exit(0)))
        show(self, event)
    home.showEvent = shown
enable, gc.enable = gc.enable, watch
launch.main()
"""

# Each function below yields a name, and then the window's, the command's and the library's time.


def starting(scene, window):
    yield (
        "Start, and list the cases",
        seconds(partial(subprocess.run, [sys.executable, "-c", LAUNCH], check=True)),
        command("case", "list"),
        seconds(lambda: [case.summary for case in list_cases(scene.workspace)]),
    )


def auditing(scene, window):
    def in_view(request, suspect):
        def start():
            window.cases.form.submitted.emit(request, suspect, 0.0)
            return window.cases.currentWidget().bar

        taken = in_window(start)
        in_window(window.cases.currentWidget().back_button.click, lambda: True)
        return taken

    def three_ways(request, make_suspect, *option):
        options = ("--statistic", request.statistic, "--max-queries", request.max_queries)
        return (
            in_view(request, make_suspect()),
            command("audit", "a", *option, *options, "--until", "budget"),
            seconds(lambda: run(audit(scene.workspace, request, make_suspect()))),
        )

    file, transcript = scene.bench.gguf("a", "Q4_0"), scene.transcript
    sampled = scene.request(statistic="model", max_queries=scene.size.sampled_replies)
    yield "Audit a GGUF file", *three_ways(sampled, partial(GgufFile, file), "--gguf", file)
    with Child("feature_sizes:serve", scene.texts, control=Control()) as server:
        api = partial(Api, Connection.to_service(url := next(server)))
        yield "Audit an API", *three_ways(scene.request(), api, "--api", url)
    saved = partial(Transcript, transcript)
    yield "Audit a transcript", *three_ways(scene.request(), saved, "--transcript", transcript)
    with scene.stored_counts():
        taken = in_view(scene.request(statistic="model", case="Large"), Paced(scene.texts))
    yield f"{STREAMED_PER_S} replies a second", taken, "", ""


def reporting(scene, window):
    workspace, cases, new = scene.workspace, window.cases, scene.new
    large = find_case(workspace, "Large")
    audit_id = large.audits[0].id
    yield (
        "Open a case",
        in_window(partial(cases.open_case, large), lambda: cases.currentWidget().overlay.curves),
        command("case", "show", "Large"),
        seconds(lambda: find_case(workspace, "Large")),
    )
    case = cases.currentWidget()
    yield (
        "Open its audit",
        in_window(lambda: cases.open_audit(audit_id) or cases.currentWidget().bar),
        "",
        seconds(lambda: run(recall(workspace, audit_id))),
    )
    view = cases.currentWidget()
    replies = view.display.replies
    search = partial(replies.search.setText, "nowhere at all")
    yield "Search its replies", in_window(search, lambda: not replies.table.rows), "", ""
    signing_identity(workspace)
    with patch.object(audit_view, "choose_destination", lambda *asked: new(Path(asked[2]).suffix)):
        yield (
            "Export them",
            in_window(partial(choose, view.export_menu, "Replies as CSV", view.bar)),
            command("export-replies", audit_id, "--out", new(".csv")),
            seconds(lambda: export_replies(workspace, audit_id, new(".csv"))),
        )
        yield (
            "Sign a report",
            in_window(partial(click, view.report_button, view.bar)),
            command("report", audit_id, "--out", new(".pdf")),
            seconds(lambda: run(write_report(workspace, audit_id, new(".pdf")))),
        )
    window.go_to("Verify")
    yield (
        f"Verify it ({scene.last.stat().st_size / 1e6:.1f} MB)",
        in_window(lambda: window.open(str(scene.last)) or window.verify.bar),
        command("verify", scene.last),
        seconds(lambda: run(verify_report(scene.last))),
    )
    window.go_to("Cases")
    view.back_button.click()
    with patch.multiple(case_view, ask_text=lambda *_: "", choose_sealed_destination=scene.sealed):
        yield (
            "Export the case",
            in_window(partial(choose, case.export_menu, "The whole case", case.bar)),
            command("export-case", "Large", "--out", new(".semfp")),
            seconds(lambda: export_case(workspace, "Large", *scene.sealed())),
        )
    file, bar = scene.last, cases.home.bar
    with patch.object(importing, "choose_sealed", lambda *_: (file, PASSPHRASE)):
        yield (
            "Import it",
            in_window(lambda: importing.start_import(Workspace(new()), bar) or bar),
            command("import", file, SEMFP_HOME=str(new())),
            seconds(lambda: import_file(Workspace(new()), file, PASSPHRASE)),
        )


def custody(scene, window):
    workspace, names = scene.workspace, [each.name for each in scene.workspace.fingerprints()]
    window.go_to("Keys")
    with patch.object(keys, "choose_sealed_destination", scene.sealed):
        yield (
            "Back up",
            in_window(partial(click, window.keys.backup_button, window.keys.bar)),
            command("key", "backup", "--out", scene.new(".semfp")),
            seconds(lambda: back_up(workspace, *scene.sealed())),
        )
    window.go_to("Fingerprints")
    window.fingerprints.open_fingerprint("a")
    view, agree = window.fingerprints.currentWidget(), lambda *_: "Someone"
    dialogs = {"ask_text": agree, "confirm": agree, "choose_sealed_destination": scene.sealed}
    with patch.multiple(fingerprint_view, **dialogs):
        yield (
            "Hand over every copy",
            in_window(partial(click, view.hand_over_button, view.bar)),
            command("hand-over", *names, "--to", "Someone", "--out", scene.new(".semfp")),
            seconds(lambda: hand_over(workspace, names, "Someone", *scene.sealed())),
        )
    with (file := scene.new(".gguf")).open("wb") as content:
        content.truncate(size := 400_000 * scene.size.replies)
    release = partial(Register(workspace).record_release, view.fingerprint, "", [file], "Someone")
    run(release())  # So that all three find it in the system's cache.
    yield (
        f"Hash a release ({size / 1e9:g} GB)",
        in_window(lambda: view.bar.start(release, str) or view.bar),
        command("register", "release", "a", "--file", file),
        seconds(lambda: run(release())),
    )
    view.back_button.click()


def preparing(scene, window):
    pages, text, folder = window.fingerprints, scene.transcript, scene.size.converted_model
    page, folder = pages.domain_page, scene.bench.folder(folder)
    fill((page.name, "first"), (page.text.edit, text), (pages.folder.edit, folder))
    yield (
        "Add a domain",
        in_window(partial(click, page.add_button, page.bar)),
        command("domain", "add", "second", "--text", text),
        seconds(lambda: run(add_domain(scene.workspace, DomainRequest(name="third", text=[text])))),
    )
    pages.quantisation.setCurrentText("Q8_0")
    run(export_gguf(folder, "Q8_0", scene.new(".gguf")))  # As above.
    with patch.object(fingerprints, "choose_destination", lambda *_: scene.new(".gguf")):
        yield (
            "Convert to GGUF",
            in_window(partial(click, pages.export_button, pages.bar)),
            command("export-gguf", folder, "--quant", "Q8_0", "--out", scene.new(".gguf")),
            seconds(lambda: run(export_gguf(folder, "Q8_0", scene.new(".gguf")))),
        )


def at_one_size(scene, window):
    """A model's size sets their time, so only the three ways are compared."""
    workspace, page = scene.workspace, window.fingerprints.embed_page
    workspace.create_key("mine")
    window.fingerprints.show_form()
    fill((page.name, "b"), (page.model.edit, MODEL), (page.out.edit, scene.new()))
    page.minutes.setValue(1)
    recipe = Recipe(minutes=1.0)
    request = EmbedRequest(name="d", key="mine", model=MODEL, out=scene.new(), recipe=recipe)
    yield (
        "Mark a model, with a limit of a minute",
        in_window(partial(click, page.start_button, page.bar)),
        command("embed", "c", "--key=mine", "--minutes=1", "--model", MODEL, "--out", scene.new()),
        seconds(lambda: run(embed(workspace, request))),
    )
    window.go_to("Lab")
    lab, short = window.lab, {"scenarios": ["q4_0"], "max_queries": 2, "again": True}
    lab.fingerprint.setCurrentText("a")
    for name, item in lab.rows.items():
        item.setCheckState(0, Qt.Checked if name == "q4_0" else Qt.Unchecked)
    lab.settings.again.setChecked(True)
    lab.settings.max_queries.setValue(2)
    run(run_lab(workspace, request := LabRequest(fingerprint="a", **short)))  # It keeps a baseline.
    yield (
        "A lab scenario, for 2 replies",
        in_window(partial(click, lab.run_button, lab.bar)),
        command("lab", "a", "--scenario=q4_0", "--max-queries=2", "--again"),
        seconds(lambda: run(run_lab(workspace, request))),
    )
    yield (
        "Diagnostics",
        in_window(lambda: window.go_to("Diagnostics") or window.diagnostics.bar),
        command("doctor"),
        seconds(lambda: run(diagnose(workspace))),
    )


def click(button, bar):
    button.click()
    return bar


def choose(menu, start, bar):
    next(each for each in menu.actions() if each.text().startswith(start)).trigger()
    return bar


def fill(*fields):
    for field, text in fields:
        field.setText(str(text))


PARTS = (starting, auditing, reporting, custody, preparing)


def main():
    bench = Bench(__doc__)
    stay_responsive(QApplication([]))
    here = Path(__file__).parent
    os.environ["PYTHONPATH"] = f"{here}{os.pathsep}{here.parent}"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed copy is compiled already.
    os.environ["SEMFP_FILE_PASSPHRASE"] = PASSPHRASE
    print_row("semfp --help", f"{command('--help'):.2f}")
    print_row("Size", "Feature", "Window", "Command", "Library")
    for size in SIZES:
        scene, window = Scene(bench, size), MainWindow()
        window.show()
        in_window(list, lambda home=window.cases.home: home.cases)
        for part in (*PARTS, at_one_size) if size.name == "Usual" else PARTS:
            for cells in part(scene, window):
                print_row(size.name, *(f"{c:.2f}" if isinstance(c, float) else c for c in cells))
        window.close()
        shutil.rmtree(scene.folder)


if __name__ == "__main__":
    main()
