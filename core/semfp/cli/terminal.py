"""Progress on standard error, and the vault's question on the terminal."""

import sys
import time

from rich.console import Console
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as ProgressDisplay

from semfp.audit.runner import Looked, Started
from semfp.cli.output import say
from semfp.cli.passphrases import typed
from semfp.events import Event, Job, Notice, Progress, Result, Step, TrainingStep, run
from semfp.workspace import Workspace

_LOG_INTERVAL_S = 3


def open_workspace() -> Workspace:
    return Workspace(ask_passphrase=_ask_passphrase if sys.stdin.isatty() else None)


def follow(job: Job[Result]) -> Result:
    """Run a job, with a live bar on a terminal and a line every few seconds elsewhere."""
    with _Display() as display:
        return run(job, display.show)


class _Display(ProgressDisplay):
    active: "_Display | None" = None

    def __init__(self) -> None:
        console = Console(stderr=True)
        columns = BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
        super().__init__(*columns, console=console, transient=True, disable=not console.is_terminal)
        self._task = self.add_task("", total=None)
        self._stage = ""
        self._logged_at = 0.0
        self._budget = 0
        _Display.active = self

    def stop(self) -> None:
        if not self.disable:  # Rich would print an empty line.
            super().stop()

    def show(self, event: Event) -> None:
        match event:
            case Step():
                self._announce(f"Step {event.number} of {event.total}: {event.title}")
            case Notice():
                self._announce(event.text)
            case Progress():
                fraction = event.done / event.total if event.total else None
                self._update(event.stage, "" if fraction is None else f"{fraction:.0%}", fraction)
            case TrainingStep():
                detail = (
                    f"{event.fraction_done:.0%}, {event.seconds_left:.0f} s left; green share "
                    f"{event.green_gain_in_domain:+.0%} in the domain"
                )
                self._update("Training", detail, event.fraction_done)
            case Started():
                self._budget = event.audit.max_queries
                self._announce(f"Audit {event.audit.id}, of {event.audit.plan.suspect.label}")
            case Looked(standing=standing):
                boundary = standing.plan.spending.boundary(standing.queries)
                detail = (
                    f"{standing.queries:,} of {self._budget:,}; "
                    f"Z = {standing.leading.score.z:.1f}, boundary {boundary:.1f}"
                )
                self._update("Replies", detail, standing.queries / self._budget)
                for finding in standing.matches:
                    if finding.detected_at == standing.queries:
                        self._announce(f"Detected {finding.claim.name} at reply {standing.queries}")

    def _update(self, stage: str, detail: str, fraction: float | None) -> None:
        line = f"{stage}: {detail}" if detail else stage
        self.tasks[0].total = None if fraction is None else 1
        self.update(self._task, description=line, completed=fraction or 0)
        due = stage != self._stage or time.monotonic() > self._logged_at + _LOG_INTERVAL_S
        if self.disable and due:
            self._stage, self._logged_at = stage, time.monotonic()
            self._announce(line)

    def _announce(self, line: str) -> None:
        say(line, to_stderr=True)


def _ask_passphrase(is_new: bool) -> str:
    display = _Display.active
    was_live = display is not None and display.live.is_started
    if display and was_live:
        display.stop()  # It would draw over the question.
    if is_new:
        say("There is no keyring here, so secrets go in an encrypted vault.", to_stderr=True)
    passphrase = typed("Choose a passphrase: " if is_new else "Vault passphrase: ", twice=is_new)
    if display and was_live:
        display.start()
    return passphrase
