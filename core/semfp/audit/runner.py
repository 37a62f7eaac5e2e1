"""Carrying out a plan: ask, store, score, and stop when the plan says so."""

from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass

from semfp.audit.collection import in_plan_order
from semfp.audit.expected import unpack_expected
from semfp.audit.looks import Look, PlanScorer
from semfp.audit.plan import Plan, Until
from semfp.audit.planning import AuditRequest, check_budget, seal_plan
from semfp.audit.reference import expectations
from semfp.audit.spend_cap import SpendCap
from semfp.audit.standing import Standing
from semfp.audit.store import Audit, AuditStore, Run, Status
from semfp.control import Control
from semfp.errors import InputError, SemfpError
from semfp.events import Event, Job, Progress
from semfp.records import now
from semfp.suspects.interface import Reply, Suspect, SuspectRecord
from semfp.suspects.reopen import reopen
from semfp.turns import take_turn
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
    spend_cap: SpendCap | None = None,
    api_key: str | None = None,
) -> Job[Standing]:
    """Go on with a stopped audit, or extend one. α covers endless looks, so both are safe."""
    control = control or Control()
    check_budget(max_queries, until)
    stopped = AuditStore(workspace).audit(audit_id)
    plan = stopped.plan
    yield Progress("Checking the suspect")
    suspect = reopen(workspace, plan.suspect, api_key)
    if not plan.suspect.is_same_as(found := suspect.describe(control)):
        raise InputError(
            f"{plan.suspect.label} has changed since this audit began. Start a new audit."
        )
    max_queries = max(max_queries or stopped.max_queries, stopped.status.queries)
    if plan.prompt_source == "transcript":
        max_queries = min(max_queries, len(workspace.prompts(plan.prompts_sha256)))
    limits = (max_queries, until or stopped.until)
    return (yield from carry_out(workspace, plan, suspect, *limits, control, spend_cap, found))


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
    spend_cap: SpendCap | None = None,
    found: SuspectRecord | None = None,
    is_enough: Callable[[Standing], bool] = lambda _: False,
) -> Job[Standing]:
    """With no `spend_cap`, the audit keeps its own. `found` describes a reopened suspect."""
    store = AuditStore(workspace)

    def is_done(standing: Standing) -> bool:
        return standing.has_reached(until) or standing.queries >= max_queries or is_enough(standing)

    with store.running(plan.id), workspace.database.kept_open():
        earlier = store.audit(plan.id)
        run = Run(
            started_at=now(),
            max_queries=max_queries,
            until=until,
            spend_cap=spend_cap or earlier.spend_cap,
            state="running",
        )
        started = store.start_run(plan.id, run, found or plan.suspect)
        try:
            standing = yield from _collect(workspace, started, suspect, is_done, control)
        except BaseException as error:
            with suppress(SemfpError):  # The disk may be what failed.
                if isinstance(error, Exception):
                    store.end_run(plan.id, "failed", str(error))
                else:
                    store.end_run(plan.id, "cancelled")
            raise
        problem = "" if is_done(standing) else "Collecting stopped at the spending cap."
        store.end_run(plan.id, "finished", problem)
        return standing


def _collect(
    workspace: Workspace,
    audit: Audit,
    suspect: Suspect,
    is_done: Callable[[Standing], bool],
    control: Control,
) -> Job[Standing]:
    store, plan = AuditStore(workspace), audit.plan
    started = yield from recall(workspace, plan.id)
    standing, looks, stored = started.standing, started.looks, started.replies
    if is_done(standing):
        return standing

    yield Progress("Preparing to score")
    scorer = PlanScorer(workspace, plan)
    packed = store.packed_expectations(plan.id)
    for start in range(0, len(looks), _CATCH_UP_REPLIES):
        control.raise_if_cancelled()
        part = slice(start, min(start + _CATCH_UP_REPLIES, len(looks)))
        scorer.catch_up(stored[part], [unpack_expected(each) for each in packed[part]])

    replies = in_plan_order(workspace, audit, suspect, stored, len(looks), control)
    is_local = plan.suspect.kind in ("gguf", "folder")
    with (
        (yield from take_turn(workspace.home, control)) if is_local else nullcontext(),
        expectations(workspace, plan.profile, plan.statistic, control) as expect,
        closing(replies),
    ):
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
            if is_done(standing):
                break
    return standing
