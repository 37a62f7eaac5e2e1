"""Kills a real `semfp audit` again and again, resuming it each time."""

import random
import subprocess
import sys
import time

from semfp.audit.store import AuditStore


def kill_and_resume(workspace, arguments, requests, kills, replies_between):
    """Checks after each kill that no stored reply was lost or changed. Returns the audit's id."""
    store, chooser, kept = AuditStore(workspace), random.Random(0), []
    earlier = len(store.audits())
    for kill in range(kills + 1):
        own = store.audits()[earlier:]
        command = ["resume", own[0].id] if own else ["audit", *map(str, arguments)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([sys.executable, "-m", "semfp", *command], **quiet) as process:
            target = len(requests) + chooser.randint(1, replies_between)
            while kill < kills and process.poll() is None and len(requests) < target:
                time.sleep(0.001)
            if kill < kills:
                time.sleep(chooser.uniform(0, 0.03))
                process.kill()
        assert process.returncode == (0 if kill == kills else -9)
        for audit in store.audits()[earlier:]:
            now_stored = store.replies(audit.id)
            assert set(kept) <= set(now_stored)
            kept = now_stored
    (audit,) = store.audits()[earlier:]
    numbers = list(range(1, audit.max_queries + 1))
    assert [each.reply.number for each in kept] == numbers
    assert [look.number for look in store.looks(audit.id)] == numbers
    return audit.id
