"""The list of audits, from which new and stored ones open."""

from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from semfp.audit import runner
from semfp.audit.pasting import ChatPage, PastedCollection
from semfp.audit.planning import AuditRequest
from semfp.audit.store import Audit, AuditStore
from semfp.audit.wording import VERDICT_NAMES, audit_name
from semfp.suspects.interface import Suspect
from semfp.workspace import Workspace
from semfp_gui.bridge import as_job
from semfp_gui.pages.audit_form import AuditForm
from semfp_gui.pages.audit_view import AuditView
from semfp_gui.pages.pasting import PastingPage
from semfp_gui.widgets.basics import STRETCH, Listing, button, column, holding, label, row
from semfp_gui.widgets.importing import import_button
from semfp_gui.widgets.job_bar import JobBar


class AuditsPage(QStackedWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._store = AuditStore(workspace)
        self._listed: list[Audit] = []
        self._views: list[AuditView] = []
        self.form = AuditForm(workspace)
        self.form.left.connect(self._show_list)
        self.form.submitted.connect(self._start)
        self.new_button = button("New audit", self.show_form, primary=True)
        self.open_button = button("Open", self._open_selected)
        self.bar = JobBar()
        self.bar.runner.succeeded.connect(self._refresh)
        self.import_button = import_button(workspace, self.bar, "Import a case…")
        self.listing = Listing(["Started", "Suspect", "Case", "Replies", "Verdict", "State"], 1)
        self.listing.activated.connect(self._open_selected)
        explanation = label(
            "An audit asks a suspect model ordinary questions, and tests its replies for your "
            "fingerprint. Every audit is kept, whatever its result.",
            "note",
        )
        title = row(
            label("Audits", "title"), STRETCH, self.import_button, self.open_button, self.new_button
        )
        self.addWidget(holding(column(title, explanation, self.bar, self.listing)))
        self.addWidget(self.form)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def show_form(self) -> None:
        self.setCurrentWidget(self.form)

    def open_audit(self, audit_id: str) -> None:
        if self._store.audit(audit_id).is_being_pasted:
            self._paste_into(PastedCollection(self._workspace, audit_id))
            return
        for view in self._views:
            if view.bar.runner.busy and view.display.audit and view.display.audit.id == audit_id:
                self.setCurrentWidget(view)
                return
        self._add_view().follow(lambda _: runner.recall(self._workspace, audit_id), brief=True)

    def _open_selected(self) -> None:
        if self.listing.currentRow() >= 0:
            self.open_audit(self._listed[self.listing.currentRow()].id)

    def _start(self, request: AuditRequest, suspect: Suspect) -> None:
        view = self._add_view(came_from=self.form)
        if isinstance(suspect, ChatPage):
            begin = partial(PastedCollection.begin, self._workspace, request, suspect)
            view.bar.start(as_job("Sealing the plan", begin), self._paste_into, brief=True)
        else:
            view.follow(partial(runner.audit, self._workspace, request, suspect))

    def _paste_into(self, collection: PastedCollection) -> None:
        page = PastingPage(collection)
        page.left.connect(self._show_list)
        page.sealed.connect(lambda job: self._add_view().follow(job))
        for leaving in (page.left, page.sealed):
            leaving.connect(page.deleteLater)
        self.addWidget(page)
        self.setCurrentWidget(page)

    def _add_view(self, came_from: QWidget | None = None) -> AuditView:
        view = AuditView(self._workspace)
        view.left.connect(lambda: self._leave(view, came_from))
        view.control_requested.connect(lambda job: self._add_view().follow(job))
        view.bar.runner.busy_changed.connect(self._refresh)
        self._views.append(view)
        self.addWidget(view)
        self.setCurrentWidget(view)
        return view

    def _leave(self, view: AuditView, came_from: QWidget | None) -> None:
        self._show_list()
        if came_from and not view.display.audit:  # It never started: let the form be corrected.
            self.setCurrentWidget(came_from)

    def _show_list(self) -> None:
        self.setCurrentIndex(0)
        for view in [each for each in self._views if not each.bar.runner.busy]:
            self._views.remove(view)
            view.deleteLater()
        self._refresh()

    def _refresh(self) -> None:
        if self.currentIndex() != 0:
            return
        self._listed = self._store.audits()[::-1]
        self.open_button.setEnabled(bool(self._listed))
        self.listing.show_rows(
            [
                (
                    f"{audit.plan.sealed_at[:16].replace('T', ' ')} UTC",
                    audit_name(audit.plan),
                    audit.plan.case,
                    f"{audit.status.queries:,}",
                    "–" if audit.is_being_pasted else VERDICT_NAMES[audit.verdict],
                    self._store.state_name(audit),
                )
                for audit in self._listed
            ]
        )
