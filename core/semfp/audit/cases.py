"""Audits and notes gathered by case, with where each case stands and what to do next."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from semfp.audit.notes import Note, all_notes
from semfp.audit.plan import Plan
from semfp.audit.store import Audit, AuditStore
from semfp.audit.wording import VERDICT_NAMES
from semfp.errors import InputError
from semfp.workspace import Workspace

Step = Literal["watch", "paste", "resume", "report", "extend", "audit"]
STEP_NAMES: dict[Step, str] = {
    "watch": "Watch the audit",
    "paste": "Paste more replies",
    "resume": "Resume the audit",
    "report": "Save a signed report",
    "extend": "Collect more replies",
    "audit": "Audit another suspect",
}
STATE_NAMES = {
    "running": "Running",
    "collecting": "Collecting",
    "interrupted": "Interrupted",
    "cancelled": "Stopped",
    "failed": "Failed",
    "finished": "Finished",
}
_CUT_SHORT = ("cancelled", "interrupted")


@dataclass
class Case:
    name: str
    audits: list[Audit] = field(default_factory=list)
    states: dict[str, str] = field(default_factory=dict)  # By audit, as `AuditStore.state_name`.
    notes: list[Note] = field(default_factory=list)

    @cached_property
    def latest(self) -> list[Audit]:
        """For each suspect, its detection or else its last audit. Controls are left out."""
        own = (each for each in self.audits if not each.plan.control_of)
        ranked = sorted(own, key=lambda each: each.verdict == "detected")
        return list({each.plan.suspect.identity: each for each in ranked}.values())

    @property
    def verdict(self) -> str:
        verdicts = [each.verdict for each in self.latest if each.status.queries]
        if not verdicts:
            return "None yet"
        if (found := verdicts.count("detected")) and len(self.latest) > 1:
            return f"Detected in {found} of {len(self.latest)}"
        if found:
            return VERDICT_NAMES["detected"]
        is_clear = verdicts == ["not_detected"] * len(self.latest)
        return VERDICT_NAMES["not_detected" if is_clear else "inconclusive"]

    @property
    def status(self) -> str:
        """That of the audit which most needs attention."""
        states = {self.states[each.id] for each in self.latest}
        states |= {"running"}.intersection(self.states.values())  # A control may be.
        return next((name for state, name in STATE_NAMES.items() if state in states), "No audits")

    @property
    def changed_at(self) -> str:
        runs = (run.started_at for each in self.audits for run in each.status.runs)
        return max([*(a.plan.sealed_at for a in self.audits), *runs, *(n.at for n in self.notes)])

    @cached_property
    def _unreported(self) -> list[Audit]:
        reported = {note.report_on for note in self.notes}
        return [each for each in self.latest if each.id not in reported]

    @cached_property
    def stopped(self) -> list[Audit]:
        """Those that were cut short, have no report, and can simply go on."""
        cut_short = (a for a in self._unreported if self.states[a.id] in _CUT_SHORT)
        return [each for each in cut_short if each.plan.suspect.kind != "pasted"]

    @cached_property
    def summary(self) -> tuple[str, ...]:
        """Its name, number of suspects, status, verdict, next step and date."""
        figures = (f"{len(self.latest):,}", self.status, self.verdict)
        return (self.name, *figures, STEP_NAMES[self.next_step()[0]], self.changed_at[:10])

    def next_step(self) -> tuple[Step, Audit | None]:
        unreported, stopped = self._unreported, {each.id for each in self.stopped}
        candidates: dict[Step, list[Audit]] = {
            "watch": [each for each in self.audits if self.states[each.id] == "running"],
            "paste": [each for each in self.audits if each.is_being_pasted],
            "report": [each for each in unreported if each.verdict == "detected"],
            "resume": [a for a in unreported if a.id in stopped or a.state == "failed"],
            "extend": [
                each
                for each in unreported
                if each.verdict == "inconclusive" and each.plan.suspect.can_be_asked
            ],
        }
        for step, audits in candidates.items():
            if audits:
                return step, audits[-1]
        return ("report", unreported[-1]) if unreported else ("audit", None)


def list_cases(workspace: Workspace) -> list[Case]:
    """The one that changed last comes first."""
    store, cases = AuditStore(workspace), dict[str, Case]()

    def case(name: str) -> Case:
        return cases.setdefault(_key(name), Case(name))

    for audit in store.audits():
        own = case(case_name(store, audit.plan))
        own.audits.append(audit)
        own.states[audit.id] = store.state_name(audit)
    for note in all_notes(workspace):
        case(note.case).notes.append(note)
    return sorted(cases.values(), key=lambda each: each.changed_at, reverse=True)


def find_case(workspace: Workspace, name: str) -> Case:
    cases = list_cases(workspace)
    for case in cases:
        if _key(case.name) == _key(name):
            return case
    names = ", ".join(sorted(each.name for each in cases)[:50]) or "none"
    raise InputError(f"There is no case {name!r}. This workspace has: {names}.")


def case_name(store: AuditStore, plan: Plan) -> str:
    """An audit that was filed under no case goes by its suspect's name, and so do its controls."""
    if plan.control_of and not plan.case:
        with suppress(InputError):  # An imported control may have come without its audit.
            plan = store.audit(plan.control_of.audit).plan
    return plan.case or plan.suspect.label


def _key(name: str) -> str:
    return " ".join(name.casefold().split())
