"""Carrying out a plan: ask, store, score, and stop when the plan says so."""

from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass

from semfp.audit.looks import Look, PlanScorer
from semfp.audit.plan import Plan, Until
from semfp.audit.planning import AuditRequest, check_budget, seal_plan
from semfp.audit.reference import expectations
from semfp.audit.standing import Standing
from semfp.audit.store import Audit, AuditStore, Run, State, Status, unpack_expected
from semfp.control import Control
from semfp.errors import InputError, SemfpError
from semfp.events import Event, Job, Progress
from semfp.records import now
from semfp.suspects.interface import Reply, Suspect
from semfp.suspects.reopen import reopen
from semfp.workspace import Workspace

_CATCH_UP_REPLIES = 500


@dataclass(frozen=True)
class Started(Event):
    """An audit as it stands in the workspace, before any more replies arrive."""

    audit: Audit
    standing: Standing
    looks: list[Look]
    replies: list[Reply]  # Those past the last look are stored, but not yet scored.


@dataclass(frozen=True)
class Looked(Event):
    reply: Reply
    look: Look
    standing: Standing


def audit(
    workspace: Workspace, request: AuditRequest, suspect: Suspect, control: Control | None = None
) -> Job[Standing]:
    control = control or Control()
    yield Progress("Checking the suspect")
    plan = seal_plan(workspace, request, suspect, control)
    return (yield from carry_out(workspace, plan, suspect, plan.max_queries, plan.until, control))


def resume(
    workspace: Workspace,
    audit_id: str,
    control: Control | None = None,
    *,
    max_queries: int | None = None,
    until: Until | None = None,
    credential: str | None = None,
) -> Job[Standing]:
    """Go on with a stopped audit, or extend one. α covers endless looks, so both are safe."""
    control = control or Control()
    check_budget(max_queries, until)
    stopped = AuditStore(workspace).audit(audit_id)
    suspect = reopen(stopped.plan.suspect, credential)
    yield Progress("Checking the suspect")
    if suspect.describe(control).identity != stopped.plan.suspect.identity:
        raise InputError(
            f"{stopped.plan.suspect.label} has changed since this audit began. Start a new audit."
        )
    max_queries = max(max_queries or stopped.max_queries, stopped.status.queries)
    return (
        yield from carry_out(
            workspace, stopped.plan, suspect, max_queries, until or stopped.until, control
        )
    )


def recall(workspace: Workspace, audit_id: str) -> Job[Started]:
    """Read a stored audit. It asks the suspect nothing and needs no key."""
    store = AuditStore(workspace)
    stored, looks = store.audit(audit_id), store.looks(audit_id)
    replies = [each.reply for each in store.replies(audit_id)]
    started = Started(stored, Standing.of(stored.plan, looks), looks, replies)
    yield started
    return started


def carry_out(
    workspace: Workspace,
    plan: Plan,
    suspect: Suspect,
    max_queries: int,
    until: Until,
    control: Control,
) -> Job[Standing]:
    store = AuditStore(workspace)
    with store.running(plan.id), workspace.database.kept_open():
        run = Run(started_at=now(), max_queries=max_queries, until=until, state="running")
        earlier = store.audit(plan.id).status

        def record(state: State, problem: str = "") -> Status:
            runs = [*earlier.runs, run.model_copy(update={"state": state, "problem": problem})]
            status = store.audit(plan.id).status.model_copy(update={"runs": runs})
            store.set_status(plan.id, status)
            return status

        try:
            started = Audit(plan=plan, status=record("running"))
            standing = yield from _collect(workspace, started, suspect, control)
        except BaseException as error:
            with suppress(SemfpError):  # The disk may be what failed.
                if isinstance(error, Exception):
                    record("failed", str(error))
                else:
                    record("cancelled")
            raise
        record("finished")
        return standing


def _collect(
    workspace: Workspace, audit: Audit, suspect: Suspect, control: Control
) -> Job[Standing]:
    store, plan = AuditStore(workspace), audit.plan
    started = yield from recall(workspace, plan.id)
    standing, looks, stored = started.standing, started.looks, started.replies
    if standing.has_reached(audit.until) or standing.queries >= audit.max_queries:
        return standing

    yield Progress("Preparing to score")
    scorer = PlanScorer(workspace, plan)
    packed = store.packed_expectations(plan.id)
    for start in range(0, len(looks), _CATCH_UP_REPLIES):
        control.raise_if_cancelled()
        part = slice(start, min(start + _CATCH_UP_REPLIES, len(looks)))
        scorer.catch_up(stored[part], [unpack_expected(each) for each in packed[part]])

    replies = _in_plan_order(workspace, audit, suspect, stored[len(looks) :], len(looks), control)
    with expectations(workspace, plan.profile, plan.statistic, control) as expect, closing(replies):
        for reply in replies:
            if isinstance(reply, Progress):
                yield reply
                continue
            (reading,) = scorer.read([reply])
            expected = expect(reply.prompt, reading)
            look = scorer.look(reply, reading, expected)
            standing = standing.after(look)
            status = Status(
                runs=audit.status.runs,
                queries=standing.queries,
                verdict=standing.verdict,
                z=standing.leading.score.z,
            )
            store.add_look(plan.id, look, expected, status)
            yield Looked(reply, look, standing)
            if standing.has_reached(audit.until) or standing.queries >= audit.max_queries:
                break
    return standing


def _in_plan_order(
    workspace: Workspace,
    audit: Audit,
    suspect: Suspect,
    unscored: list[Reply],
    scored: int,
    control: Control,
) -> Generator[Reply | Progress]:
    """Store each reply as it arrives, but release them in the order that the plan fixed.

    Otherwise the moment of a pause or a lost connection could choose which replies count.
    """
    store, plan = AuditStore(workspace), audit.plan
    waiting = {reply.number: reply for reply in unscored}
    queries = plan.queries(workspace.prompts(plan.prompts_sha256), audit.max_queries)[scored:]
    unasked = [query for query in queries if query.number not in waiting]
    with closing(suspect.answer(unasked, plan.profile.request, control)) as arrivals:
        for query in queries:
            while query.number not in waiting:
                arrival = next(arrivals)
                if isinstance(arrival, Progress):
                    yield arrival
                else:
                    store.add_reply(plan.id, arrival)
                    waiting[arrival.number] = arrival
            control.raise_if_cancelled()
            yield waiting.pop(query.number)
