"""On each page, a mistake is explained and can be put right."""

from semfp.audit.store import AuditStore
from semfp.events import run
from semfp.reports.identity import signing_identity
from semfp.reports.writer import write_report
from semfp.workspace.preferences import Preferences
from support.authority import Authority
from support.reports import text_of
from support.suspects import audit_of


def test_the_audit_form(user, world, tmp_path):
    form = user.window.cases.form
    for tab, error in (("local", "Choose the model"), ("api", "https://"), ("page", "address")):
        user.choose_kind(tab)
        user.submit()
        assert error in form.error.text()
        user.press("Alt+Left")
    user.type(user.choose_kind("local").path.edit, world.files["north"])
    form.more.toggle()
    user.type(form.prompts.edit, tmp_path / "absent.csv")
    user.submit()
    assert "Cannot read" in form.error.text()
    assert AuditStore(user.window.workspace).audits() == []


def test_verifying(user, workspace, world, answer_dialogs, tmp_path):
    standing, report = audit_of(workspace, world.replies["north"][:20]), tmp_path / "report.pdf"
    with Authority(tmp_path / "ca").serving() as (url, _):
        Preferences(timestamp_authority=url).save(workspace)
        run(write_report(workspace, standing.plan.id, report))
    (changed := tmp_path / "changed.pdf").write_bytes(report.read_bytes() + b"\n")
    page = user.window.verify
    user.go_to("Verify")
    for file, signer, error in (
        ("", "", "Choose a report"),
        (changed, "", "added after it was signed"),
        (report, "0" * 64, "signed by another certificate"),
        (report, signing_identity(workspace).certificate_sha256, ""),
    ):
        user.type(page.file.edit, file)
        user.type(page.signer, signer)
        user.click(page.verify_button)
        user.wait_for(page.bar, error)
        assert page.headline.isVisible() == (not error)
    assert "one that you trust" in page.headline.text()
    answer_dialogs(user.entering(tmp_path))
    user.click(page.stamps_button)
    assert "openssl ts -verify" in user.wait_for(page.bar)
    assert (tmp_path / "signature.tst").stat().st_size


def test_settings(user, workspace, world, answer_dialogs, tmp_path):
    page = user.window.settings
    user.press("Ctrl+6")
    user.type(page.authority, "ftp://example.com")
    user.click(page.save_button)
    user.wait_for(page.bar, "starts with https://")
    page.authority.clear()
    page.operator.setFocus()
    user.type(page.operator, "Compliance desk")
    user.go_to("Cases")
    assert Preferences.of(workspace).operator == "Compliance desk"

    user.go_to("Settings")
    (wrong := tmp_path / "identity.p12").write_text("Not one")
    answer_dialogs(user.entering(wrong), user.entering("a password"))
    user.click(page.import_button)
    user.wait_for(page.bar, "not a PKCS#12 file")
    answer_dialogs(user.entering("Legal"))
    user.click(page.new_button)
    assert "“Legal”" in user.wait_for(page.bar)
    answer_dialogs(user.entering(tmp_path / "signer"))
    user.click(page.certificate_button)
    user.wait_for(page.bar)
    assert (tmp_path / "signer.pem").read_text() == signing_identity(workspace).certificate_pem


def test_signing_asks_for_the_vaults_passphrase(
    user, workspace, world, answer_dialogs, tmp_path, monkeypatch
):
    audit_of(workspace, world.replies["north"][:20])
    view = user.open_audit()
    user.wait_for(view.bar)
    monkeypatch.delenv("SEMFP_PASSPHRASE")
    for typed, error in (("a wrong one", "does not open"), ("a passphrase for tests", "")):
        answer_dialogs(user.entering(tmp_path / "report.pdf"), user.entering(typed))
        user.click(view.report_button)
        user.wait_for(view.bar, error)
    assert "Detected" in text_of(tmp_path / "report.pdf")


def test_an_audit_is_extended_and_a_moved_file_is_named(user, world, answer_dialogs, tmp_path):
    (file := tmp_path / "suspect.gguf").write_bytes(world.files["unmarked"].read_bytes())
    user.window.cases.form.max_queries.setValue(2)
    view = user.start_audit(file)
    user.wait_for(view.bar)
    answer_dialogs(user.entering(5), user.entering(9))
    user.click(view.resume_button)
    user.wait_for(view.bar)
    file.unlink()
    user.click(view.resume_button)
    user.wait_for(view.bar, "Cannot read")
    assert view.display.standing.queries == 5


def test_keys_fingerprints_and_domains(user, answer_dialogs, tmp_path):
    keys, pages = user.window.keys, user.window.fingerprints
    user.go_to("Keys")
    user.type(keys.name, "OWNER")
    user.click(keys.create_button)
    user.wait_for(keys.bar, "exists already")

    user.go_to("Fingerprints")
    user.type(pages.folder.edit, tmp_path)
    answer_dialogs(user.entering(tmp_path / "model.gguf"))
    user.click(pages.export_button)
    user.wait_for(pages.bar, "not a model folder")
    user.click(pages.open_button)
    view = pages.currentWidget()
    user.open_tab(view.tabs, view.register)
    user.click(view.register.stamp_button)
    user.wait_for(view.bar, "Choose one under Settings")
    user.click(view.back_button)

    user.click(pages.new_button)
    page = pages.embed_page
    for field, text, error in (
        (page.name, "north", "a folder for the marked model"),
        (page.out.edit, tmp_path / "marked", "Choose the model"),
        (page.model.edit, tmp_path, "exists already"),
    ):
        user.type(field, text)
        user.click(page.start_button)
        user.wait_for(page.bar, error)
    user.click(page.add_domain_button)
    user.type(pages.domain_page.name, "empty")
    user.click(pages.domain_page.add_button)
    user.wait_for(pages.domain_page.bar, "needs 40 texts")


def test_pasting(user):
    user.type(user.choose_kind("page").address, "chat.example")
    user.wait_for(user.submit().bar)
    page = user.window.cases.currentWidget()
    first = page.prompt.text()
    page.reply.setPlainText(first)
    user.click(page.add_button)
    assert "not a reply" in page.error.text()
    user.click(page.refused_button)
    assert page.prompt.text() != first
    user.click(page.undo_button)
    assert (page.prompt.text(), page.seal_button.isEnabled()) == (first, False)


def test_diagnostics_names_a_broken_part(user, monkeypatch, tmp_path):
    monkeypatch.setattr("semfp.diagnostics.can_train", lambda: False)  # It would import torch.
    monkeypatch.setenv("LLAMA_CPP_LIB_PATH", str(tmp_path))
    user.go_to("Diagnostics")
    assert user.wait_for(user.window.diagnostics.bar) == "Something is wrong with: llama.cpp."
