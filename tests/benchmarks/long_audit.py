"""An audit of 10,000 stored replies, shown in the real widget: each update's cost, and memory."""

import os
import random
import time
from pathlib import Path
from statistics import median

from semfp.audit.planning import AuditRequest
from semfp.audit.runner import Looked, audit
from semfp.suspects.interface import Reply, SuspectRecord
from semfp.workspace import Workspace
from semfp_gui.widgets.audit_display import AuditDisplay

REPLIES = 10_000
_REPLIES_PER_REDRAW = 10


class Replay:
    """Real replies, then the same with their words shuffled, which makes many more new pairs."""

    def __init__(self, texts):
        self._texts = texts

    def describe(self, control):
        return SuspectRecord(kind="api", identity="replay", label="Replay", location="", details={})

    def answer(self, queries, settings, control):
        for query in queries:
            rounds, index = divmod(query.number - 1, len(self._texts))
            words = self._texts[index].split(" ")
            if rounds:
                random.Random(query.number).shuffle(words)
            text = " ".join(words)
            yield Reply(
                number=query.number, prompt=query.prompt, text=text, ending="length", raw=""
            )


def measure(home, texts, passphrase):
    from PySide6.QtWidgets import QApplication  # After pydantic: see semfp_gui/__init__.py.

    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication()
    workspace = Workspace(home, lambda _: passphrase)
    display = AuditDisplay(workspace)
    display.resize(1060, 600)
    display.show()
    request = AuditRequest(fingerprint="a", max_queries=REPLIES, until="budget", statistic="table")
    batch, updates, redraws = [], [], []
    resumed = time.perf_counter()
    for event in audit(workspace, request, Replay(texts)):
        batch.append(event)
        if isinstance(event, Looked):
            updates.append(time.perf_counter() - resumed)
            if len(updates) % _REPLIES_PER_REDRAW == 0:
                started = time.perf_counter()
                display.show_events(batch)
                application.processEvents()
                redraws.append(time.perf_counter() - started)
                batch = []
            if len(updates) in (1_000, REPLIES):
                yield f"Store and score reply {len(updates):,}", _milliseconds(updates[-100:])
                yield f"Redraw at reply {len(updates):,}", _milliseconds(redraws[-10:])
        resumed = time.perf_counter()
    status = Path("/proc/self/status").read_text()
    yield "Peak memory", f"{int(status.split('VmHWM:')[1].split()[0]) * 1024 / 1e6:.0f} MB"


def _milliseconds(seconds):
    return f"{1000 * median(seconds):.1f} ms"
