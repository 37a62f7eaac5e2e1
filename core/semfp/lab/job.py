"""Running scenarios: each makes a suspect, which an ordinary audit then tests."""

import os
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist

from semfp.audit.plan import DEFAULT_ALPHA, DEFAULT_QUERIES
from semfp.audit.planning import AuditRequest, check_budget, seal_plan
from semfp.audit.runner import carry_out
from semfp.audit.standing import Standing
from semfp.audit.store import LAB_IDENTITY, AuditStore
from semfp.control import Control
from semfp.errors import InputError
from semfp.events import Event, Job, Notice, Progress, Step
from semfp.files import exclusively, once
from semfp.lab.catalogue import chosen, key
from semfp.lab.request import MAX_STEPS, LabRequest
from semfp.lab.rig import Rig, discard, marked_folder, unmarked_folder, work_folder
from semfp.lab.scenario import Scenario
from semfp.records import Record, now
from semfp.suspects.interface import Answerer, Query, Reply, SuspectRecord
from semfp.turns import take_turn
from semfp.watermark.profile import RequestSettings
from semfp.workspace import Workspace
from semfp.workspace.lab_record import LabResult

QUICK_QUERIES = 200
_BEGUN = "audit.json"
PAPER_THRESHOLD = NormalDist().inv_cdf(1 - DEFAULT_ALPHA)


@dataclass(frozen=True)
class Tried(Event):
    result: LabResult


class _Begun(Record):
    audit_id: str


@dataclass(frozen=True)
class _Rehearsal:
    title: str
    deployed: Answerer

    def describe(self, control: Control) -> SuspectRecord:
        # An identity of its own, so that it is a first audit and takes no real suspect's α.
        identity = LAB_IDENTITY + os.urandom(16).hex()
        label = f"Lab: {self.title}"
        return SuspectRecord(kind="lab", identity=identity, label=label, location="", details={})

    def answer(
        self, queries: Sequence[Query], settings: RequestSettings, control: Control
    ) -> Generator[Reply | Progress]:
        return self.deployed.answer(queries, settings, control)


def run_lab(
    workspace: Workspace, request: LabRequest, control: Control | None = None
) -> Job[list[LabResult]]:
    """Each result is stored as it comes. The same request again goes on where this one stopped."""
    scenarios, named = chosen(request.scenarios), set(map(key, request.scenarios))
    check_budget(request.max_queries, None)
    if not 1 <= request.steps <= MAX_STEPS:
        raise InputError(f"The number of steps must be from 1 to {MAX_STEPS:,}.")
    budget = request.max_queries or (QUICK_QUERIES if named == {"quick"} else DEFAULT_QUERIES)
    with ExitStack() as held:
        rig = yield from occupy(held, workspace, request, control)
        runnable = []
        for scenario in scenarios:
            if not (lacking := scenario.lacks(rig)) or _settled(rig, scenario, budget):
                runnable.append(scenario)
            elif scenario.name in named:
                raise InputError(f"The scenario {scenario.name} needs {lacking}.")
            else:
                yield Notice(f"Skipped {scenario.name}: it needs {lacking}.")
        results = []
        for number, scenario in enumerate(runnable, 1):
            if not (result := _settled(rig, scenario, budget)):
                yield Step(number, len(runnable), scenario.title)
                result = yield from _try(rig, scenario, budget)
            results.append(result)
            yield Tried(result)
        rig.clear()
        return results


def occupy(
    held: ExitStack, workspace: Workspace, request: LabRequest, control: Control | None
) -> Job[Rig]:
    """The fingerprint's lab record and the device are the caller's until `held` is closed."""
    control, fingerprint = control or Control(), workspace.fingerprint(request.fingerprint)
    lock = work_folder(workspace, fingerprint).with_name("lock")
    held.enter_context(exclusively(lock, f"The lab is busy with {fingerprint.name!r} already."))
    rig = yield from set_up(workspace, request, control)
    held.enter_context((yield from take_turn(workspace.home, control)))
    return rig


def set_up(workspace: Workspace, request: LabRequest, control: Control) -> Job[Rig]:
    fingerprint = workspace.fingerprint(request.fingerprint)
    workspace.checked_seed(fingerprint)  # A locked vault should not wait for the long work.
    rewriter = request.rewriter.describe(control) if request.rewriter else None
    if request.unmarked:
        folder = yield from unmarked_folder(fingerprint)
    else:
        folder = yield from marked_folder(fingerprint, request.model, control)
    work = work_folder(workspace, fingerprint, request.unmarked)
    rig = Rig(workspace, fingerprint, request, control, folder, work, rewriter)
    _ = rig.texts  # Nor should a bad file.
    return rig


def record(workspace: Workspace, name: str, **changes: object) -> None:
    """Change a fingerprint's lab record, after `occupy`."""
    fingerprint = workspace.fingerprint(name)
    lab = fingerprint.lab.model_copy(update=changes)
    workspace.replace(fingerprint.model_copy(update={"lab": lab}))


def _settled(rig: Rig, scenario: Scenario, budget: int) -> LabResult | None:
    """An earlier result, if it answers this request."""
    result = rig.fingerprint.lab.result(scenario.name, rig.request.unmarked)
    if not result or rig.request.again:
        return None
    is_alike = bool(scenario.lacks(rig)) or result.terms == scenario.terms(rig)
    return result if is_alike and (_is_final(result) or result.queries >= budget) else None


def _work_folder(rig: Rig, scenario: Scenario) -> Path:
    """Emptied, unless it was begun under the same settings and is to go on."""
    work, terms = scenario.work(rig), scenario.terms(rig)
    if rig.request.again or not (work / f"terms-{terms}").exists():
        if (begun := work / _BEGUN).exists():
            audit_id = _Begun.parse(begun.read_bytes()).audit_id
            if all(each.audit_id != audit_id for each in rig.fingerprint.lab.results):
                AuditStore(rig.workspace).remove_rehearsal(audit_id)
        discard(work)
        (scenario.work(rig) / f"terms-{terms}").touch()
    return work


def _is_final(result: LabResult) -> bool:
    """More replies would not change it."""
    is_cleared = result.unmarked and result.verdict == "not_detected"
    return bool(result.detected_at) or is_cleared


def _try(rig: Rig, scenario: Scenario, budget: int) -> Job[LabResult]:
    workspace, request, store = rig.workspace, rig.request, AuditStore(rig.workspace)
    begun = _work_folder(rig, scenario) / _BEGUN
    suspect = _Rehearsal(scenario.title, (yield from scenario.deploy(rig)))

    def seal() -> Job[_Begun]:
        yield Progress("Sealing the plan")
        asked = AuditRequest(
            fingerprint=scenario.audited(rig).name, max_queries=budget, until="budget"
        )
        return _Begun(audit_id=seal_plan(workspace, asked, suspect, rig.control).id)

    def is_enough(standing: Standing) -> bool:
        if not standing.matches:
            return request.unmarked and standing.verdict == "not_detected"
        has_passed = standing.leading.score.paper_z >= PAPER_THRESHOLD
        return has_passed or standing.queries >= request.paper_queries

    plan = store.audit((yield from once(begun, _Begun, seal)).audit_id).plan
    standing = yield from carry_out(
        workspace, plan, suspect, budget, "budget", rig.control, is_enough=is_enough
    )
    result = yield from _result(rig, scenario, standing)
    _keep(rig, result)
    if _is_final(result) or result.queries >= DEFAULT_QUERIES:  # Or else it may be extended.
        discard(begun.parent)
    return result


def _result(rig: Rig, scenario: Scenario, standing: Standing) -> Job[LabResult]:
    store, audit_id, score = AuditStore(rig.workspace), standing.plan.id, standing.leading.score
    replies = [each.reply for each in store.replies(audit_id)][: standing.queries]
    measures = yield from scenario.measure(rig, replies)
    passes = (e.number for e in store.looks(audit_id) if e.scores[0].paper_z >= PAPER_THRESHOLD)
    return LabResult(
        scenario=scenario.name,
        title=scenario.title,
        unmarked=rig.request.unmarked,
        audit_id=audit_id,
        finished_at=now(),
        verdict=standing.verdict,
        detected_at=standing.detected_at,
        queries=standing.queries,
        z=score.z,
        paper_z=score.paper_z,
        paper_detected_at=next(passes, None),
        measures=measures | {"usable_share": standing.replies["usable"] / standing.queries},
        note=scenario.note(rig),
        terms=scenario.terms(rig),
    )


def _keep(rig: Rig, result: LabResult) -> None:
    name = rig.fingerprint.name
    lab = rig.workspace.fingerprint(name).lab
    earlier = lab.result(result.scenario, result.unmarked)
    record(rig.workspace, name, results=[*(r for r in lab.results if r != earlier), result])
    if earlier and earlier.audit_id != result.audit_id:
        AuditStore(rig.workspace).remove_rehearsal(earlier.audit_id)
