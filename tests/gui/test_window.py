import json
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel

from semfp.audit.store import AuditStore
from semfp.demo import run_demo
from semfp_gui.pages import demo
from support.fake_api import completion, fake_api, replaying
from support.programs import output_of
from support.reports import verified
from support.tiny_model import QUICK_RECIPE
from support.user import User, yes


def test_from_key_to_signed_report(
    qtbot, real_keyring, open_window, answer_dialogs, tiny_model, tmp_path
):
    window = open_window(tmp_path / "home")
    user = User(qtbot, window)
    user.go_to("Keys")
    user.type(window.keys.name, "mine")
    user.click(window.keys.create_button)
    assert "Created" in user.wait_for(window.keys.bar)
    assert real_keyring.get_password("semfp", window.workspace.key("mine").secret.entry)

    user.go_to("Fingerprints")
    user.click(window.fingerprints.new_button)
    page = window.fingerprints.embed_page
    user.type(page.name, "v1")
    user.type(page.model.edit, tiny_model)
    user.type(page.out.edit, tmp_path / "marked")
    user.type(page.minutes, "1")
    page.more.toggle()
    user.type(page.expert.numbers["delta"], "5")
    user.click(page.start_button)
    user.wait_for(page.bar)
    assert "will carry a mark" in page.notice.text()
    gains = page.plots.lines[0].yData
    assert gains[-1] > gains[0] + 1

    checked = window.fingerprints.currentWidget()
    assert any("was detected at reply" in each.text() for each in checked.findChildren(QLabel))
    user.click(checked.back_button)
    answer_dialogs(user.entering(tmp_path / "marked.gguf"))
    user.click(window.fingerprints.export_button)
    assert "bits a weight" in user.wait_for(window.fingerprints.bar)

    view = user.start_audit(tmp_path / "marked.gguf")
    user.wait_for(view.bar)
    display = view.display
    assert display.headline.text().startswith("Detected")
    crossed = display.plot.curves[0].yData >= display.plot.boundary.yData
    assert display.plot.boundary.xData[crossed][0] == display.standing.detected_at
    table = display.replies.table
    user.click(table.viewport(), table.visualRect(table.model().index(0, 1)).center())
    user.wait_until(lambda: "Your key favours" in display.replies.detail.coloured.toPlainText())

    answer_dialogs(user.entering(tmp_path / "report"))
    user.click(view.report_button)
    assert "Saved" in user.wait_for(view.bar)
    assert "Signature is Valid" in output_of("pdfsig", "-nocert", tmp_path / "report.pdf")
    user.drop(tmp_path / "report.pdf")
    user.wait_for(window.verify.bar)
    assert window.verify.headline.isVisible()
    assert "intact, but its signer is NOT CONFIRMED" in window.verify.headline.text()
    assert not (tmp_path / "home" / "vault.json").exists()


def test_pause_cancel_resume_and_reopen(qtbot, user, world):
    with fake_api(replaying(world.replies["unmarked"], 0.5)) as (url, requests):
        view = user.start_audit(url=url)
        user.wait_until(lambda: view.display.standing and view.display.standing.queries)
        user.click(view.bar.pause_button)
        qtbot.wait(2000)
        sent = len(requests)
        qtbot.wait(700)
        assert len(requests) == sent
        user.click(view.bar.pause_button)
        user.wait_until(lambda: len(requests) > sent + 10)
        user.click(view.bar.cancel_button)
        assert user.wait_for(view.bar) == "Stopped."

        kept = view.display.standing.queries
        user.click(view.resume_button)
        user.wait_until(lambda: view.display.standing.queries > kept)
        user.click(view.bar.cancel_button)
        user.wait_for(view.bar)

    standing = view.display.standing
    user.click(view.back_button)
    reopened = user.open_audit()
    user.wait_for(reopened.bar)
    assert reopened.display.standing == standing


def test_a_report_can_be_saved_as_soon_as_there_is_a_detection(
    user, world, answer_dialogs, tmp_path
):
    form = user.window.cases.form
    form.until.setCurrentIndex(form.until.findData("budget"))
    with fake_api(replaying(world.replies["north"], 0.5)) as (url, _):
        view = user.start_audit(url=url)
        user.wait_until(view.going_on.isVisible)
        answer_dialogs(user.entering(tmp_path / "report.pdf"))
        user.click(view.report_button)
        assert "Saved" in user.wait_for(view.bar)
    evidence = verified(tmp_path / "report.pdf")
    assert (evidence.verdict, view.display.audit.state) == ("detected", "cancelled")


def test_testing_a_connection_says_what_is_wrong(user):
    def respond(request):
        return completion("Hi") if request.headers["Authorization"] == "Bearer right" else (401, {})

    tab, picker = user.choose_kind("api"), user.window.cases.form.picker
    with fake_api(respond) as (url, _):
        user.type(tab.url, url)
        user.type(tab.key, "wrong")
        user.click(picker.check_button)
        user.wait_for(picker.bar, error="Check the API key")
        user.type(tab.key, "right")
        user.click(picker.check_button)
        assert "Model: only-model" in user.wait_for(picker.bar)
    user.type(tab.url, "http://127.0.0.1:1")
    assert tab.key.text() == ""
    user.type(tab.url, url)
    user.click(tab.forget_button)
    assert user.wait_for(picker.bar) == "Deleted."


def test_a_curl_command_and_a_transcript_can_be_audited(user, world, tmp_path):
    replies = world.replies["north"]
    with fake_api(lambda _: (200, {"answer": replies[len(requests) % 150]})) as (url, requests):
        user.choose_kind("curl").command.setPlainText(f"curl {url} -d q=Salut")
        view = user.submit()
        user.wait_for(view.bar)
    assert view.display.headline.text().startswith("Detected")

    user.click(view.back_button)
    (path := tmp_path / "replies.json").write_text(json.dumps(replies))
    user.type(user.choose_kind("transcript").path.edit, path)
    view = user.submit()
    user.wait_for(view.bar)
    assert view.display.headline.text().startswith("Detected")


def test_replies_are_pasted_blind_and_then_scored(user, world, answer_dialogs):
    audits = user.window.cases
    user.type(user.choose_kind("page").address, "chat.example")
    user.wait_for(user.submit().bar)
    for number, text in enumerate(list(filter(str.strip, world.replies["north"]))[:15]):
        page = audits.currentWidget()
        user.click(page.copy_button)
        assert QApplication.clipboard().text() == page.prompt.text()
        page.reply.setPlainText(text)
        user.click(page.add_button)
        if number == 7:
            user.click(page.back_button)
            user.wait_until(lambda: audits.home.listing.rows)
            assert audits.home.listing.rows[0][2:5] == (
                "Collecting",
                "None yet",
                "Paste more replies",
            )
            user.click(audits.home.step_button)
    answer_dialogs(yes)
    user.click(page.seal_button)
    view = audits.currentWidget()
    user.wait_for(view.bar)
    assert (view.display.standing.verdict, view.display.standing.queries) == ("detected", 15)
    assert not view.resume_button.isEnabled()


def test_a_control_takes_one_choice(user, world):
    view = user.start_audit(world.files["north"])
    user.wait_for(view.bar)
    assert "North Ltd" in view.display.headline.text()
    view.controls_menu.actions()[0].trigger()
    control = user.window.cases.currentWidget()
    user.wait_for(control.bar)
    assert control.display.audit.plan.control_of.kind == "unmarked"
    assert not control.display.standing.matches


def test_a_damaged_file_is_explained_and_the_form_is_kept(user, world, tmp_path):
    (path := tmp_path / "cut.gguf").write_bytes(world.files["north"].read_bytes()[:3000])
    user.wait_for(user.start_audit(path).bar, error="cut short")
    assert "cut short" in user.window.cases.form.error.text()
    assert user.window.cases.form.picker.local.path.edit.isVisible()
    assert user.window.cases.form.picker.local.path.text() == str(path)
    user.click(user.submit().back_button)
    user.wait_until(lambda: "could not start" in user.window.cases.home.bar.error.text())


def test_a_suspects_markup_stays_text(user):
    markup = "<h1>large</h1>"
    user.window.cases.form.max_queries.setValue(1)
    with fake_api(lambda _: completion(markup), [markup]) as (url, _):
        view = user.start_audit(url=url)
        user.wait_for(view.bar)
    view.display.replies.table.selectRow(0)
    user.wait_until(lambda: markup in view.display.replies.detail.coloured.toPlainText())
    showing = [each for each in user.window.findChildren(QLabel) if markup in each.text()]
    assert {each.textFormat() for each in showing} == {Qt.PlainText}


def test_closing_stops_an_audit_and_the_next_launch_offers_it(
    qtbot, open_window, user, world, workspace, answer_dialogs
):
    with fake_api(replaying(world.replies["unmarked"], 0.5)) as (url, _):
        view = user.start_audit(url=url)
        user.wait_until(lambda: view.display.standing and view.display.standing.queries)
        answer_dialogs(yes)
        user.window.close()
        user.wait_until(lambda: not user.window.isVisible())
        (stopped,) = AuditStore(workspace).audits()
        assert stopped.state == "cancelled"

        user = User(qtbot, open_window(workspace.home))
        user.wait_until(user.window.cases.home.resume_button.isVisible)
        user.click(user.window.cases.home.resume_button)
        display = user.window.cases.currentWidget().display
        user.wait_until(
            lambda: display.standing and display.standing.queries > stopped.status.queries
        )


def test_with_no_keyring_the_window_asks_for_a_passphrase(
    qtbot, open_window, answer_dialogs, tmp_path, monkeypatch
):
    monkeypatch.delenv("SEMFP_PASSPHRASE")
    user = User(qtbot, open_window(tmp_path))
    page = user.window.keys
    user.go_to("Keys")
    user.type(page.name, "mine")
    for second, error in (("a mistyped one", "differ"), ("a long passphrase", "")):
        answer_dialogs(user.entering("a long passphrase"), user.entering(second))
        user.click(page.create_button)
        user.wait_for(page.bar, error)
    assert [key.secret.place for key in user.window.workspace.keys()] == ["vault"]  # noqa: SIM118


def test_the_demo_runs_from_the_first_screen(qtbot, open_window, tiny_model, tmp_path, monkeypatch):
    small = partial(run_demo, model=str(tiny_model), recipe=QUICK_RECIPE)
    monkeypatch.setattr(demo, "run_demo", small)
    user = User(qtbot, open_window(tmp_path))
    user.click(user.window.cases.home.demo_button)
    marked, unmarked, report = user.wait_for(user.window.cases.demo.bar).split("\n")
    assert "Detected:" in marked
    assert "Detected:" not in unmarked
    assert str(next(tmp_path.rglob("report.pdf"))) in report
