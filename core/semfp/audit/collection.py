"""Getting a plan's replies from its suspect, into the workspace, and out in the plan's order."""

from collections import deque
from collections.abc import Generator
from contextlib import closing

from semfp.audit.spend_cap import billed_tokens
from semfp.audit.store import Audit, AuditStore
from semfp.control import Control
from semfp.events import Progress
from semfp.suspects.interface import Reply, Setback, Suspect
from semfp.workspace import Workspace


def in_plan_order(
    workspace: Workspace,
    audit: Audit,
    suspect: Suspect,
    stored: list[Reply],
    scored: int,
    control: Control,
) -> Generator[Reply | Progress]:
    """Store each reply as it arrives, but release them in the order that the plan fixed.

    Otherwise the moment of a pause or a lost connection could choose which replies count.
    It ends early if the spending cap allows no more.
    """
    store, plan, cap = AuditStore(workspace), audit.plan, audit.spend_cap
    settings = plan.profile.request
    waiting = {reply.number: reply for reply in stored[scored:]}
    billed = billed_tokens(stored)
    due = deque(plan.queries(workspace.prompts(plan.prompts_sha256), audit.max_queries)[scored:])

    def release() -> Generator[Reply]:
        while due and due[0].number in waiting:
            control.raise_if_cancelled()
            yield waiting.pop(due.popleft().number)

    yield from release()
    while due:
        unasked = [query for query in due if query.number not in waiting]
        reply_tokens = settings.max_tokens + plan.suspect.reasoning_tokens
        asked = cap.affordable(unasked, reply_tokens, billed) if cap else unasked
        if not asked:
            return
        with closing(suspect.answer(asked, settings, control)) as arrivals:
            for arrival in arrivals:
                if isinstance(arrival, Setback):
                    store.add_error(plan.id, arrival.number, arrival.problem)
                    continue
                if isinstance(arrival, Progress):
                    yield arrival
                    continue
                store.add_reply(plan.id, arrival)
                waiting[arrival.number] = arrival
                billed += billed_tokens([arrival])
                yield from release()
