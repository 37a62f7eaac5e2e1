import json

from PySide6.QtWidgets import QApplication

from semfp.domains import load_domain
from semfp.embedding.order import EmbedRequest
from semfp.embedding.ordered import Order
from semfp.embedding.recipe import Recipe
from semfp.events import run
from semfp.transfer.importing import import_file
from semfp.transfer.jobs import save_job
from semfp.workspace import Workspace
from support.authority import Authority
from support.programs import FILE_PASSPHRASE
from support.reports import evidence_in
from support.small_domain import small_domain
from support.suspects import audit_of
from support.user import User, no, yes


def test_keys_are_backed_up_deleted_and_restored(user, workspace, answer_dialogs, tmp_path):
    page = user.window.keys
    user.go_to("Keys")
    answer_dialogs(*user.sealing(tmp_path / "backup.semfp"))
    user.click(page.backup_button)
    assert "read it back whole" in user.wait_for(page.bar)
    assert "Last backed up" in page.backups.text()

    questions = []
    answer_dialogs(lambda box: (questions.append(box.text()), yes(box)))
    user.click(page.delete_button)
    user.wait_for(page.bar)
    assert "north, south, west" in questions[0]
    for typed, error in (("yes", "To insist"), ("owner", "")):
        answer_dialogs(user.entering(typed))
        user.click(page.destroy_button)
        user.wait_for(page.bar, error)
    assert workspace.key("owner").state == "destroyed"

    answer_dialogs(user.entering(tmp_path / "backup.semfp"), user.entering(FILE_PASSPHRASE))
    user.click(page.restore_button)
    assert "the key 'owner'" in user.wait_for(page.bar)
    assert workspace.checked_seed(workspace.fingerprint("north"))


def test_a_fingerprint_is_stamped_released_and_disclosed(user, answer_dialogs, tmp_path):
    window = user.window
    with Authority(tmp_path / "ca").serving() as (url, _):
        user.go_to("Settings")
        user.type(window.settings.authority, url)
        user.click(window.settings.save_button)
        user.wait_for(window.settings.bar)
        user.go_to("Fingerprints")
        user.click(window.fingerprints.open_button)
        view = window.fingerprints.currentWidget()
        user.click(view.tabs.tabBar(), view.tabs.tabBar().tabRect(1).center())
        user.click(view.register.stamp_button)
        user.wait_for(view.bar)
    user.click(view.register.copy_button)
    assert view.fingerprint.commitment in QApplication.clipboard().text()
    answer_dialogs(
        user.entering("2026-04-01"), user.entering("A customer"), lambda dialog: dialog.reject()
    )
    user.click(view.register.release_button)
    user.wait_for(view.bar)
    answer_dialogs(user.entering("Their expert"), no, *user.sealing(tmp_path / "disclosure.semfp"))
    user.click(view.disclose_button)
    user.wait_for(view.bar)
    for phrase in (
        "Test Timestamps",
        "2026-04-01",
        "model.safetensors",
        "Their expert",
        "A customer",
    ):
        assert phrase in view.register.entries.toPlainText()


def test_a_case_and_a_withheld_report_are_exported(
    qtbot, user, open_window, workspace, world, answer_dialogs, tmp_path
):
    audit_of(workspace, world.replies["north"], case="Leak")
    view = user.open_audit()
    user.wait_for(view.bar)
    answer_dialogs(user.entering(tmp_path / "report.pdf"))
    user.choose(view.export_menu, "A report without prompts")
    user.wait_for(view.bar)
    assert evidence_in(tmp_path / "report.pdf").replies == []
    answer_dialogs(user.entering(""), *user.sealing(tmp_path / "case.semfp"))
    user.click(view.back_button)
    case = user.window.cases.currentWidget()
    user.choose(case.export_menu, "The whole case")
    user.wait_for(case.bar)

    counsel = User(qtbot, open_window(tmp_path / "counsel"))
    page = counsel.window.cases.home
    answer_dialogs(user.entering(tmp_path / "case.semfp"), user.entering(FILE_PASSPHRASE))
    counsel.click(page.import_button)
    counsel.wait_for(page.bar)
    assert "Saved a signed report" in counsel.open_case().notes.toPlainText()
    assert page.listing.rows[0][:4] == ("Leak", "1", "Finished", "Detected")
    assert Workspace(tmp_path / "counsel").fingerprints() == []


def test_a_domain_is_added_and_a_job_is_saved_for_a_server(user, answer_dialogs, tmp_path):
    (file := tmp_path / "chats.json").write_text(
        json.dumps([dict(chat) for chat in load_domain("maths").chats[:90]])
    )
    pages = user.window.fingerprints
    user.go_to("Fingerprints")
    user.click(pages.new_button)
    user.click(pages.embed_page.add_domain_button)
    user.type(pages.domain_page.name, "sums")
    user.type(pages.domain_page.text.edit, file)
    user.click(pages.domain_page.add_button)
    assert "60 texts" in user.wait_for(pages.domain_page.bar)
    user.click(pages.domain_page.back_button)
    assert "sums" in pages.embed_page.domains
    answer_dialogs(user.entering("second"))
    user.click(pages.embed_page.key_button)
    user.wait_for(pages.embed_page.bar)
    assert pages.embed_page.key.currentText() == "second"
    user.type(pages.embed_page.name, "v2")
    user.type(pages.embed_page.model.edit, "a-model-on-the-server")
    answer_dialogs(*user.sealing(tmp_path / "job.semfp"))
    user.click(pages.embed_page.job_button)
    assert "semfp job run job.semfp" in user.wait_for(pages.embed_page.bar)
    user.click(pages.embed_page.add_domain_button)
    answer_dialogs(yes)
    user.click(pages.domain_page.remove_button)
    user.wait_for(pages.domain_page.bar)
    user.click(pages.domain_page.back_button)
    assert "sums" not in pages.embed_page.domains


def test_cancelled_training_is_offered_again(user, workspace, tiny_model, tmp_path):
    workspace.add(small_domain())
    pages, page = user.window.fingerprints, user.window.fingerprints.embed_page
    user.go_to("Fingerprints")
    user.click(pages.new_button)
    for field, text in (
        (page.name, "v2"),
        (page.model.edit, tiny_model),
        (page.out.edit, tmp_path / "v2"),
    ):
        user.type(field, text)
    for name in ("french", "small"):
        page.domains[name].toggle()
    user.click(page.start_button)
    user.wait_until(lambda: len(page.plots.lines[0].yData) > 0)
    user.click(page.bar.cancel_button)
    user.wait_for(page.bar)
    user.click(page.back_button)
    user.click(pages.resume_button)
    user.wait_for(page.bar)
    assert pages.currentWidget().fingerprint.name == "v2"
    assert workspace.names(Order) == []


def test_a_saved_job_is_run_and_its_fingerprint_handed_on(
    user, workspace, tiny_model, answer_dialogs, tmp_path
):
    workspace.add(small_domain())
    terms = {"domains": ["small"], "recipe": Recipe(steps=3), "pool": "public"}
    request = EmbedRequest(name="v2", key="owner", model=str(tiny_model), out=tmp_path, **terms)
    job = run(save_job(workspace, request, tmp_path / "job.semfp", FILE_PASSPHRASE))
    pages, page = user.window.fingerprints, user.window.fingerprints.embed_page
    user.go_to("Fingerprints")
    user.click(pages.new_button)
    user.type(page.out.edit, tmp_path / "marked")
    answer_dialogs(user.entering(job), user.entering(FILE_PASSPHRASE))
    user.click(page.run_job_button)
    assert "marked-fingerprints.semfp" in user.wait_for(page.bar)

    user.click(page.back_button)
    made = tmp_path / "marked-fingerprints.semfp"
    answer_dialogs(user.entering(made), user.entering(FILE_PASSPHRASE))
    user.click(pages.import_button)
    assert "'v2'" in user.wait_for(pages.bar)
    user.click(pages.open_button)
    view = pages.currentWidget()
    answer_dialogs(user.entering("Counsel"), no, *user.sealing(tmp_path / "v2.semfp"))
    user.click(view.hand_over_button)
    user.wait_for(view.bar)
    assert (
        "'v2'"
        in import_file(Workspace(tmp_path / "other"), tmp_path / "v2.semfp", FILE_PASSPHRASE)[0]
    )
