"""Following an audit that another window or a command is running."""

import time

from semfp.audit.runner import Looked, recall
from semfp.audit.store import AuditStore
from semfp.control import Control
from semfp.events import Job
from semfp.workspace import Workspace

_POLL_S = 0.3


def watch(workspace: Workspace, audit_id: str, control: Control) -> Job[None]:
    """Ends at once if nobody is running it."""
    store = AuditStore(workspace)
    started = yield from recall(workspace, audit_id)
    standing, is_running = started.standing, started.audit.state == "running"
    while is_running:
        control.checkpoint()
        is_running = store.state_name(store.audit(audit_id)) == "running"
        looks = store.looks(audit_id, after=standing.queries)
        for look, stored in zip(
            looks, store.replies(audit_id, after=standing.queries), strict=False
        ):
            standing = standing.after(look)
            yield Looked(stored.reply, look, standing)
        time.sleep(_POLL_S * is_running)
