import shutil
import threading
from xml.etree import ElementTree

from PySide6.QtCore import QPointF
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QGraphicsView

from semfp.audit.cases import list_cases
from semfp.audit.runner import Looked
from semfp.transfer.handing_over import hand_over
from support.programs import FILE_PASSPHRASE
from support.suspects import audit_of
from support.user import User


def test_a_dropped_file_is_audited_and_two_clicks_give_a_report(
    user, world, answer_dialogs, tmp_path
):
    user.drop(world.files["south"])
    view = user.window.cases.currentWidget()
    user.wait_for(view.bar)
    assert "South Ltd" in view.display.headline.text()
    user.click(view.back_button)
    home = user.window.cases.home
    user.wait_until(lambda: home.step_button.text() == "Save a signed report")
    answer_dialogs(user.entering(tmp_path / "report.pdf"))
    user.click(home.step_button)
    view = user.window.cases.currentWidget()
    user.wait_until(lambda: "Saved" in view.bar.outcome.text())
    user.click(view.back_button)
    user.wait_until(lambda: home.step_button.text() == "Audit another suspect")


def test_a_pasted_address_fills_the_form(qtbot, user):
    QApplication.clipboard().setText(" http://127.0.0.1:1/v1\n")
    user.press("Ctrl+V")
    form = user.window.cases.form
    assert form.picker.api.url.isVisible()
    assert form.picker.api.url.text() == "http://127.0.0.1:1/v1"
    user.press("Alt+Left")
    assert user.window.cases.home.isVisible()


def test_a_folder_is_audited_in_one_go_and_overlaid(user, world, tmp_path):
    (folder := tmp_path / "Seized").mkdir()
    for name, source in (("a", "north"), ("b", "unmarked"), ("c", "north")):
        shutil.copy(world.files[source], folder / f"{name}.GGUF")
    (folder / "d.gguf").write_text("Not a model")
    user.window.cases.form.max_queries.setValue(30)
    user.drop(folder)
    view = user.window.cases.currentWidget()
    assert user.wait_for(view.bar).startswith("Detected in 1 of 2")
    assert "c.GGUF: it is a copy" in view.notices.text()
    assert "d.gguf is not a GGUF file" in view.notices.text()
    user.click(view.back_button)
    case = user.open_case()
    assert (case.case.name, case.case.verdict) == ("Seized", "Detected in 1 of 2")
    user.wait_until(lambda: len(case.overlay.curves) == 2)
    unmarked, marked = (each.yData[-1] for each in case.overlay.curves)
    assert marked > unmarked + 4

    user.click(case.note_button)
    user.wait_for(case.bar, error="A note needs")
    case.new_note.setPlainText("<b>From</b> the vendor's laptop")
    user.click(case.back_button)
    case = user.open_case()  # The draft is still there.
    user.click(case.note_button)
    user.wait_until(lambda: "<b>From</b>" in case.notes.toPlainText())


def test_files_that_are_dropped_together_are_one_job_even_if_the_form_must_ask(
    user, world, answer_dialogs, tmp_path
):
    form = user.window.cases.form
    form.more.toggle()
    user.drop(world.files["north"], world.files["south"])
    assert "south.gguf" in form.picker.local.others.text()
    user.click(form.picker.check_button)
    assert user.wait_for(form.picker.bar).count("Q8_0; it needs") == 2
    assert user.wait_for(user.submit().bar).startswith("Detected in 2 of 2")
    assert [each.name for each in list_cases(user.window.workspace)] == ["north.gguf and 1 more"]

    said = []
    answer_dialogs(lambda box: (said.append(box.text()), box.accept()))
    user.drop(world.files["west"], tmp_path / "report.pdf")
    assert "one at a time" in said[0]


def test_closing_keeps_a_half_written_note(qtbot, user, open_window, workspace, world):
    audit_of(workspace, world.replies["north"][:3])
    user.open_case().new_note.setPlainText("Ask counsel about")
    user.window.close()
    case = User(qtbot, open_window(workspace.home)).open_case()
    assert (case.new_note.toPlainText(), case.case.notes) == ("Ask counsel about", [])


def test_the_table_is_searched_and_linked_with_the_curve(
    user, workspace, world, answer_dialogs, tmp_path
):
    texts = world.replies["north"][:40]
    texts[24] += " ZÈBRE"
    audit_of(workspace, texts, until="budget")
    view = user.open_audit()
    user.wait_for(view.bar)
    replies, plot = view.display.replies, view.display.plot
    replies.search.setText("ze\u0300bre")
    user.wait_until(lambda: len(replies.table.rows) == 1)
    replies.table.selectRow(0)
    assert plot.marker.getData()[0].tolist() == [25]
    assert "ZÈBRE" in replies.detail.raw.toPlainText()

    canvas = plot.findChild(QGraphicsView)
    user.click(
        canvas.viewport(), canvas.mapFromScene(canvas.getViewBox().mapViewToScene(QPointF(10, 1)))
    )
    assert (replies.search.text(), replies.table.current) == ("", 9)

    for kind in ("PNG", "SVG"):
        answer_dialogs(user.entering(tmp_path / "plot"))
        user.choose(view.export_menu, f"The plot as {kind}")
    assert QImage(tmp_path / "plot.png").width() == 2 * canvas.width()
    assert "Boundary" in "".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())


def test_an_audit_that_runs_elsewhere_is_listed_and_followed(user, workspace, world):
    may_go_on = threading.Event()

    def hold(event):
        if isinstance(event, Looked) and event.look.number == 5:
            may_go_on.wait(60)

    settings = {"until": "budget", "case": "Elsewhere"}
    other = threading.Thread(
        target=audit_of, args=(workspace, world.replies["north"][:20], hold), kwargs=settings
    )
    other.start()
    home = user.window.cases.home
    user.wait_until(lambda: home.step_button.text() == "Watch the audit")
    user.click(home.step_button)
    view = user.window.cases.currentWidget()
    user.wait_until(lambda: view.display.standing)
    may_go_on.set()
    user.wait_for(view.bar)
    other.join()
    assert view.display.standing.queries == len(view.display.replies.table.rows) == 20


def test_an_investigator_starts_by_dropping_a_hand_over(
    qtbot, open_window, workspace, answer_dialogs, tmp_path
):
    file = hand_over(workspace, ["north"], "Counsel", tmp_path / "north.semfp", FILE_PASSPHRASE)
    user = User(qtbot, open_window(tmp_path / "counsel"))
    home = user.window.cases.home
    assert home.welcome.isVisible()
    for passphrase, error in (("not the passphrase", "passphrase"), (FILE_PASSPHRASE, "")):
        answer_dialogs(user.entering(passphrase))
        user.drop(file)
        user.wait_for(home.bar, error)
    user.wait_until(home.target.isVisible)
    assert not home.welcome.isVisible()
