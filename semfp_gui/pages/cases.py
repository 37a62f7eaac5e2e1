"""The way from the list of cases to each page of an investigation, and back."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

from PySide6.QtWidgets import QStackedWidget, QWidget

from semfp.audit import runner
from semfp.audit.batch import audit_files, resume_each
from semfp.audit.cases import Case
from semfp.audit.pasting import ChatPage, PastedCollection
from semfp.audit.planning import AuditRequest
from semfp.audit.store import AuditStore
from semfp.audit.watching import watch
from semfp.suspects.interface import Suspect
from semfp.workspace import Workspace
from semfp_gui.bridge import as_job
from semfp_gui.pages.audit_form import AuditForm
from semfp_gui.pages.audit_view import AuditView
from semfp_gui.pages.case_view import CaseView
from semfp_gui.pages.demo import DemoPage
from semfp_gui.pages.home import Home
from semfp_gui.pages.pasting import PastingPage


class CasesPage(QStackedWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._views: list[AuditView] = []
        self._case: CaseView | None = None
        self.home = Home(workspace)
        self.home.form_requested.connect(self.show_form)
        self.home.suspect_named.connect(self.audit)
        self.home.case_requested.connect(self.open_case)
        self.home.step_requested.connect(self._take_step)
        self.home.resume_requested.connect(self._resume_each)
        self.home.demo_requested.connect(self.run_demo)
        self.addWidget(self.home)

    @cached_property
    def form(self) -> AuditForm:
        form = AuditForm(self._workspace)
        form.left.connect(self._go_back)
        form.submitted.connect(self._start)
        return form

    @cached_property
    def demo(self) -> DemoPage:
        demo = DemoPage(self._workspace)
        demo.left.connect(self._go_back)
        return demo

    def run_demo(self) -> None:
        self._show(self.demo)
        self.demo.start()

    def show_form(self, case: str | None = None) -> None:
        self._show(self.form)
        if case is not None:
            self.form.case.setText(case)

    def audit(self, *places: str) -> None:
        """Paths or a URL. A file starts at once, if only one fingerprint can be meant."""
        self.show_form(self._case.case.name if self._case else "")
        if self.form.name_suspect(*places):
            self.form.submit()

    def open_case(self, case: Case) -> None:
        self._close_case()
        self._case = view = CaseView(self._workspace, case)
        view.left.connect(self._close_case)
        view.audit_requested.connect(self.open_audit)
        view.form_requested.connect(self.show_form)
        self._show(view)

    def open_audit(self, audit_id: str, then: Callable[[AuditView], None] | None = None) -> None:
        if AuditStore(self._workspace).audit(audit_id).is_being_pasted:
            self._paste_into(PastedCollection(self._workspace, audit_id))
        elif running := next((each for each in self._views if each.is_running(audit_id)), None):
            self._show(running)
        else:
            self._add_view().watch(partial(watch, self._workspace, audit_id), then)

    def _take_step(self, case: Case) -> None:
        step, audit = case.next_step()
        if not audit:
            self.show_form(case.name)
        elif step == "resume" and len(case.stopped) > 1:
            self._resume_each([each.id for each in case.stopped])
        else:
            actions = {
                "resume": AuditView.resume,
                "extend": AuditView.resume,
                "report": AuditView.save_report,
            }
            self.open_audit(audit.id, actions.get(step))

    def _resume_each(self, audit_ids: list[str]) -> None:
        if len(audit_ids) == 1:
            self.open_audit(audit_ids[0], AuditView.resume)
        else:
            self._add_view().follow(partial(resume_each, self._workspace, audit_ids))

    def _start(self, request: AuditRequest, suspect: Suspect | list[Path], price: float) -> None:
        view = self._add_view()
        view.bar.runner.failed.connect(partial(self._on_failed, view))
        view.display.price = price
        if isinstance(suspect, ChatPage):
            begin = partial(PastedCollection.begin, self._workspace, request, suspect)
            view.bar.start(as_job("Sealing the plan", begin), self._paste_into, brief=True)
        elif isinstance(suspect, list):
            view.follow(partial(audit_files, self._workspace, request, suspect))
        else:
            view.follow(partial(runner.audit, self._workspace, request, suspect))

    def _paste_into(self, collection: PastedCollection) -> None:
        page = PastingPage(collection)
        page.left.connect(self._go_back)
        page.sealed.connect(lambda job: self._add_view().follow(job))
        for leaving in (page.left, page.sealed):
            leaving.connect(page.deleteLater)
        self._show(page)

    def _add_view(self) -> AuditView:
        view = AuditView(self._workspace)
        view.left.connect(self._go_back)
        view.control_requested.connect(lambda job: self._add_view().follow(job))
        self._views.append(view)
        self._show(view)
        return view

    def _on_failed(self, view: AuditView, problem: str) -> None:
        """If no audit came of it, the case has nothing to show for it, and the form is to blame."""
        if view.display.audit:
            return
        problem = f"{problem}\n{view.notices.text()}".strip()
        if self.currentWidget() is view:
            self.show_form()
            self.form.error.setText(problem)
        else:
            self.home.bar.show_error(f"An audit could not start. {problem}")

    def _close_case(self) -> None:
        if self._case:
            self._case.deleteLater()
        self._case = None
        self._go_back()

    def _go_back(self) -> None:
        self._show(self._case or self.home)
        for view in [each for each in self._views if not each.bar.runner.busy]:
            self._views.remove(view)
            view.deleteLater()

    def _show(self, page: QWidget) -> None:
        if self.indexOf(page) < 0:
            self.addWidget(page)
        self.setCurrentWidget(page)
        page.setFocus()
        page.focusNextChild()
