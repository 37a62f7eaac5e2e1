"""Each feature through the window, the CLI and the library, at the usual size and ten times it.

It needs a display: run it under `xvfb-run` if there is none. The window's cell also has the longest
time for which its event loop did not turn.
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

from bench import Bench, print_row
from long_audit import Replay

import semfp_gui  # noqa: F401 - before Qt.
from semfp.audit.cases import list_cases
from semfp.audit.exports import export_replies
from semfp.audit.planning import AuditRequest
from semfp.audit.runner import audit, recall
from semfp.audit.store import AuditStore
from semfp.demo import MODEL
from semfp.events import run
from semfp.reports.verifier import verify_report
from semfp.reports.writer import write_report
from semfp.suspects.interface import Query
from semfp.suspects.transcript import Transcript
from semfp.transfer.backup import back_up
from semfp.transfer.cases import export_case
from semfp.transfer.handing_over import hand_over
from semfp.transfer.importing import import_file
from semfp.workspace import Workspace

SIZES = {"usual": (1_000, 50), "ten times": (10_000, 500)}  # Replies in an audit, and audits.
PASSPHRASE = "only for benchmarks"
STREAMED_PER_S = 200
LAUNCH = """
import os
from semfp_gui import app
class Window(app.MainWindow):
    def showEvent(self, event):
        self.cases.home.reloader.loaded.connect(lambda: (self.repaint(), os._exit(0)))
app.MainWindow = Window
app.main()
"""


class Paced(Replay):
    def answer(self, queries, settings, control):
        started = time.monotonic()
        for number, reply in enumerate(super().answer(queries, settings, control)):
            time.sleep(max(0, started + number / STREAMED_PER_S - time.monotonic()))
            yield reply


class Size:
    def __init__(self, bench, replies, audits, texts):
        self.replies, self.folder = replies, bench.work / f"features-{replies}"
        shutil.rmtree(self.folder, ignore_errors=True)
        os.environ["SEMFP_HOME"] = str(self.folder / "home")
        self.workspace, self.texts = Workspace(), texts
        given = hand_over(
            bench.workspace, ["a"], "Benchmark", self.new(".semfp"), PASSPHRASE, with_models=False
        )
        import_file(self.workspace, given, PASSPHRASE)
        for number in range(audits):
            request = AuditRequest(fingerprint="a", max_queries=1, case=f"Case {number}")
            run(audit(self.workspace, request, Replay(texts)))
        queries = [Query(number, "Bonjour", 0) for number in range(1, replies + 1)]
        lines = (
            json.dumps({"response": each.text})
            for each in Replay(texts).answer(queries, None, None)
        )
        self.transcript = self.new(".jsonl")
        self.transcript.write_text("\n".join(lines))
        self.request = AuditRequest(fingerprint="a", until="budget", case="Large")

    def new(self, suffix):
        self.last = self.folder / f"{time.monotonic_ns()}{suffix}"
        return self.last


def seconds(work):
    started = time.monotonic()
    work()
    return f"{time.monotonic() - started:.2f}"


def command(*arguments, **variables):
    call = [sys.executable, "-m", "semfp", *arguments]
    return seconds(
        lambda: subprocess.run(call, check=True, capture_output=True, env=os.environ | variables)
    )


def in_window(start, is_done=None):
    """`start` may return the job bar to wait for."""
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    loop, timer, turns, bars = QEventLoop(), QTimer(interval=2, timerType=Qt.PreciseTimer), [], []

    def turn():
        turns.append(time.monotonic())
        if is_done() if is_done else not bars[0].runner.busy:
            loop.quit()

    timer.timeout.connect(turn)
    turns.append(time.monotonic())
    bars.append(start())
    timer.start()
    loop.exec()
    timer.stop()
    assert is_done or not bars[0].error.text(), bars[0].error.text()
    stall = max(later - earlier for earlier, later in itertools.pairwise(turns))
    return f"{turns[-1] - turns[0]:.2f} ({1000 * stall:.0f} ms)"


def features(size):
    """Yields a name, and then the window's, the command's and the library's time."""
    from semfp_gui.pages import audit_view, case_view, keys
    from semfp_gui.widgets import importing
    from semfp_gui.window import MainWindow

    workspace, window = size.workspace, MainWindow()
    cases = window.cases
    window.show()
    in_window(list, lambda: cases.home.cases)
    launch = partial(subprocess.run, [sys.executable, "-c", LAUNCH], check=True)
    yield (
        "Start, and list the cases",
        seconds(launch),
        command("case", "list"),
        seconds(lambda: [c.summary for c in list_cases(workspace)]),
    )

    def audit_in_window(request, suspect):
        cases.form.submitted.emit(request, suspect, 0.0)
        return cases.currentWidget().bar

    yield (
        "Audit a transcript",
        in_window(lambda: audit_in_window(size.request, Transcript(size.transcript))),
        command("audit", "a", "--transcript", size.transcript, "--until", "budget"),
        seconds(lambda: run(audit(workspace, size.request, Transcript(size.transcript)))),
    )
    audit_id = AuditStore(workspace).audits()[-1].id
    streamed = AuditRequest(fingerprint="a", until="budget", max_queries=size.replies)
    yield (
        f"{STREAMED_PER_S} replies a second",
        in_window(lambda: audit_in_window(streamed, Paced(size.texts))),
        "",
        "",
    )

    def open_case():
        cases.open_case(next(each for each in list_cases(workspace) if each.name == "Large"))

    yield (
        "Open a case",
        in_window(open_case, lambda: cases.currentWidget().overlay.curves),
        command("case", "show", "Large"),
        "",
    )
    case = cases.currentWidget()
    yield (
        "Open an audit",
        in_window(lambda: cases.open_audit(audit_id) or cases.currentWidget().bar),
        "",
        seconds(lambda: run(recall(workspace, audit_id))),
    )
    view = cases.currentWidget()

    def choose(menu, start, bar):
        next(each for each in menu.actions() if each.text().startswith(start)).trigger()
        return bar

    with patch.object(
        audit_view, "choose_destination", lambda _, __, name: size.new(Path(name).suffix)
    ):
        yield (
            "Export the replies",
            in_window(partial(choose, view.export_menu, "Replies as CSV", view.bar)),
            command("export-replies", audit_id, "--out", size.new(".csv")),
            seconds(lambda: export_replies(workspace, audit_id, size.new(".csv"))),
        )
        yield (
            "Sign a report",
            in_window(lambda: view.save_report() or view.bar),
            command("report", audit_id, "--out", size.new(".pdf")),
            seconds(lambda: run(write_report(workspace, audit_id, size.new(".pdf")))),
        )
    yield (
        "Verify it",
        in_window(lambda: window.open(str(size.last)) or window.verify.bar),
        command("verify", size.last),
        seconds(lambda: run(verify_report(size.last))),
    )

    def sealed(*_):
        return size.new(".semfp"), PASSPHRASE

    with patch.multiple(case_view, ask_text=lambda *_: "", choose_sealed_destination=sealed):
        yield (
            "Export the case",
            in_window(partial(choose, case.export_menu, "The whole case", case.bar)),
            command("export-case", "Large", "--out", size.new(".semfp")),
            seconds(lambda: export_case(workspace, "Large", *sealed())),
        )
    file, bar = size.last, cases.home.bar
    with patch.object(importing, "choose_sealed", lambda *_: (file, PASSPHRASE)):
        yield (
            "Import it",
            in_window(lambda: importing.start_import(Workspace(size.new("")), bar) or bar),
            command("import", file, SEMFP_HOME=str(size.new(""))),
            seconds(lambda: import_file(Workspace(size.new("")), file, PASSPHRASE)),
        )
    with patch.object(keys, "choose_sealed_destination", sealed):
        yield (
            "Back up",
            in_window(lambda page=window.keys: page.backup_button.click() or page.bar),
            command("key", "backup", "--out", size.new(".semfp")),
            seconds(lambda: back_up(workspace, *sealed())),
        )
    window.close()


def heavy_work(size):
    """Its time is a child process's or the disk's, so only the window's stalls are of interest."""
    from semfp.workspace.register import Register
    from semfp_gui.window import MainWindow

    workspace, window = size.workspace, MainWindow()
    workspace.create_key("mine")
    window.show()
    window.go_to("Fingerprints")
    window.fingerprints.show_form()
    page, fingerprint = window.fingerprints.embed_page, workspace.fingerprint("a")
    with size.new(".gguf").open("wb") as file:
        file.truncate(4 * 10**9)
    release = partial(Register(workspace).record_release, fingerprint, "", [size.last], "Someone")
    yield "Hash 4 GB", in_window(lambda: page.bar.start(release, str) or page.bar)
    for field, text in ((page.name, "b"), (page.model.edit, MODEL), (page.out.edit, size.new(""))):
        field.setText(str(text))
    page.minutes.setValue(1)
    yield "Mark a model, within a minute", in_window(lambda: page.start_button.click() or page.bar)


def main():
    from PySide6.QtWidgets import QApplication

    bench, _ = Bench(__doc__), QApplication([])
    os.environ["SEMFP_FILE_PASSPHRASE"] = PASSPHRASE
    texts = [
        reading.text for reading, _ in bench.scored_replies(bench.collect("a", "a", 80, "Q4_0"))
    ]
    print_row("semfp --help", command("--help"))
    print_row("Size", "Feature", "Window", "Command", "Library")
    for name, counts in SIZES.items():
        for found in features(size := Size(bench, *counts, texts)):
            print_row(name, *found)
    for found in heavy_work(size):
        print_row("", *found, "", "")


if __name__ == "__main__":
    main()
