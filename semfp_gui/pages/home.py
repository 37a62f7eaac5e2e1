"""The first screen: the cases, and the quickest ways into an audit."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from semfp.audit.cases import STEP_NAMES, Case, list_cases
from semfp.audit.wording import count
from semfp.edition import can_train
from semfp.embedding.ordered import Order
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint
from semfp_gui.widgets.basics import STRETCH, button, card, column, holding, label, named, row
from semfp_gui.widgets.dialogs import choose_file, choose_folder
from semfp_gui.widgets.importing import import_button
from semfp_gui.widgets.job_bar import JobBar
from semfp_gui.widgets.listing import Listing
from semfp_gui.widgets.reloader import Reloader

_DECLINED = "work that is not to be offered again"
_MOST_OFFERED = 500


class Home(QWidget):
    form_requested = Signal()
    suspect_named = Signal(str)  # A path or a URL.
    case_requested = Signal(object)
    step_requested = Signal(object)  # A case, whose next step is to be taken.
    resume_requested = Signal(list)  # Audit ids.
    training_resume_requested = Signal(str)
    marking_requested = Signal()
    demo_requested = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.cases: list[Case] = []
        self._stopped: dict[str, str] | None = None  # As at launch: by audit id, which run it was.
        self._jobs: list[str] = []
        self.bar = JobBar()
        self.new_button = button("New audit", self.form_requested.emit)
        self.import_button = import_button(workspace, self.bar)
        self.step_button = button("", self._take_step, primary=True)
        self.open_button = button("Open the case", self._open)
        self.listing = Listing(
            "Cases",
            ["Case", "Suspects", "Status", "Verdict", "Next step", "Changed"],
            if_empty="Each investigation will be listed here, with its verdict and its next step.",
        )
        self.listing.activated.connect(self._open)
        self.listing.selected.connect(self._suit_the_selection)
        self._actions = holding(row(STRETCH, self.open_button, self.step_button))
        self.target, self.welcome, self.offer = self._target(), self._welcome(), self._offer()
        for each in (self.target, self.welcome, self.offer, self._actions):
            each.hide()
        title = row(label("Cases", "title"), STRETCH, self.import_button, self.new_button)
        layout = column(
            title, self.bar, self.offer, self.welcome, self.target, self.listing, self._actions
        )
        layout.setStretch(5, 1)
        self.setLayout(layout)
        self.reloader = Reloader(self, workspace, self._load)
        self.reloader.loaded.connect(self._show_cases)
        self.reloader.failed.connect(self.bar.show_error)
        self.bar.runner.succeeded.connect(self.reloader.reload)

    def showEvent(self, event: QShowEvent) -> None:
        self._suit_the_workspace()
        self.reloader.reload()

    def _target(self) -> QWidget:
        self.address = named(
            "The suspect's address or file", QLineEdit(placeholderText="https://example.com/v1")
        )
        self.address.setAcceptDrops(False)
        self.address.returnPressed.connect(lambda: self._name(self.address.text()))
        self.audit_button = button("Audit it", self.address.returnPressed.emit)
        frame = card(
            label(
                "Drop a model file or a folder of them on this window, or paste an API's address",
                "heading",
            ),
            row(
                self.address,
                self.audit_button,
                button(
                    "Choose a file…",
                    lambda: self._name(choose_file(self, "The suspect", "GGUF models (*.gguf)")),
                ),
                button("Choose a folder…", lambda: self._name(choose_folder(self, "The suspects"))),
            ),
        )
        frame.setProperty("role", "target")
        return frame

    def _welcome(self) -> QWidget:
        self.demo_button = button("Run the demo", self.demo_requested.emit)
        self.mark_button = button("Mark a model", self.marking_requested.emit)
        ways = [
            (
                "I am investigating",
                "Whoever marked the model can send you its fingerprint, as a .semfp file with a "
                "passphrase. Import that, and you can audit suspects.",
                import_button(self._workspace, self.bar, "Import a fingerprint…", primary=True),
            ),
            (
                "I am releasing a model",
                "Train a secret fingerprint into it before it goes out, so that copies can be "
                "recognised later.",
                self.mark_button,
            ),
            (
                "I want to see it work",
                "The demo marks a small model, audits it and writes a report. It takes up to six "
                "minutes, after a download of 270 MB.",
                self.demo_button,
            ),
        ]
        cards = [
            card(label(title, "heading"), label(text), STRETCH, row(action, STRETCH))
            for title, text, action in (ways if can_train() else ways[:1])
        ]
        question = "With a fingerprint, semfp shows whether someone's model descends from yours."
        return holding(column(label(question, "note"), row(*cards)))

    def _offer(self) -> QWidget:
        self._unfinished = label()
        self.resume_button = button("Resume auditing", self._resume, primary=True)
        self.training_button = button("Resume training", self._resume_training, primary=True)
        self.decline_button = button("Not now", self._decline)
        layout = row(
            self._unfinished, self.resume_button, self.training_button, self.decline_button
        )
        layout.setStretch(0, 1)
        frame = card(layout)
        frame.setProperty("verdict", "not_detected")  # For its blue.
        return frame

    def _suit_the_workspace(self) -> None:
        has_fingerprint = bool(self._workspace.names(Fingerprint))
        self.target.setVisible(has_fingerprint)
        self.new_button.setVisible(has_fingerprint)
        self.welcome.setVisible(not has_fingerprint)

    def _load(self) -> tuple[list[Case], list[tuple[str, ...]]]:
        cases = list_cases(self._workspace)
        return cases, [each.summary for each in cases]

    def _show_cases(self, loaded: tuple[list[Case], list[tuple[str, ...]]]) -> None:
        cases, rows = loaded
        selected = self._selected()
        self.cases, names = cases, [each.name for each in cases]
        self.reloader.is_live = any(each.status == "Running" for each in cases)
        at = names.index(selected.name) if selected and selected.name in names else 0
        self.listing.show_rows(rows, at)
        self._suit_the_workspace()
        self._offer_to_resume()

    def _offer_to_resume(self) -> None:
        stopped = {
            a.id: f"{a.id}/{len(a.status.runs)}" for case in self.cases for a in case.stopped
        }
        if self._stopped is None:
            declined = (self._workspace.setting(_DECLINED) or "").split()
            self._stopped = {name: run for name, run in stopped.items() if run not in declined}
            self._jobs = self._workspace.names(Order) if can_train() else []
        self._stopped = {
            name: run for name, run in self._stopped.items() if stopped.get(name) == run
        }
        self._jobs = [each for each in self._jobs if each in self._workspace.names(Order)]
        audits = [count(len(self._stopped), "audit", "audits")] * bool(self._stopped)
        work = " and ".join(audits + [f"the training of “{each}”" for each in self._jobs[:1]])
        self._unfinished.setText(f"Work was stopped before it finished: {work}. Nothing was lost.")
        self.resume_button.setVisible(bool(self._stopped))
        self.training_button.setVisible(bool(self._jobs))
        self.offer.setVisible(bool(work))

    def _resume(self) -> None:
        ids, self._stopped = list(self._stopped or ()), {}
        self.resume_requested.emit(ids)

    def _resume_training(self) -> None:
        self.training_resume_requested.emit(self._jobs.pop(0))

    def _decline(self) -> None:
        declined = [
            *(self._workspace.setting(_DECLINED) or "").split(),
            *(self._stopped or {}).values(),
        ]
        self._workspace.put_setting(_DECLINED, " ".join(declined[-_MOST_OFFERED:]))
        self._stopped, self._jobs = {}, []
        self.offer.hide()

    def _name(self, suspect: str) -> None:
        if suspect.strip():
            self.address.clear()
            self.suspect_named.emit(suspect)

    def _selected(self) -> Case | None:
        return None if (at := self.listing.current) is None else self.cases[at]

    def _suit_the_selection(self) -> None:
        self._actions.setVisible(bool(case := self._selected()))
        if case:
            self.step_button.setText(STEP_NAMES[case.next_step()[0]])

    def _open(self) -> None:
        if case := self._selected():
            self.case_requested.emit(case)

    def _take_step(self) -> None:
        if case := self._selected():
            self.step_requested.emit(case)
