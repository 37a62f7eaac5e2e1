"""Suspects that follow a script, for faults and for replaying real replies quickly."""

from semfp.audit.planning import AuditRequest
from semfp.audit.runner import audit
from semfp.control import Control
from semfp.events import run
from semfp.suspects.api.connection import Connection
from semfp.suspects.api.suspect import Api
from semfp.suspects.interface import Query, Reply, SuspectRecord
from semfp.watermark.profile import RequestSettings

SETTINGS = RequestSettings(max_tokens=30, temperature_percent=70)


class Scripted:
    """Gives query n the nth text, or raises it if it is an exception."""

    def __init__(self, texts, label="scripted", arrival_order=list):
        self.texts, self._label, self._arrival_order = texts, label, arrival_order

    def describe(self, control):
        label = self._label
        return SuspectRecord(kind="api", identity=label, label=label, location=label, details={})

    def answer(self, queries, settings, control):
        for query in self._arrival_order(queries):
            control.checkpoint()
            text = self.texts[query.number - 1]
            if isinstance(text, BaseException):
                raise text
            yield Reply(
                number=query.number, prompt=query.prompt, text=text, ending="finished", raw=""
            )


def audit_of(workspace, suspect, on_event=lambda _: None, **settings):
    """`suspect` may be a list of replies."""
    suspect = Scripted(suspect) if isinstance(suspect, list) else suspect
    defaults = {"fingerprint": "north", "statistic": "table"}
    if isinstance(suspect, Scripted):
        defaults["max_queries"] = len(suspect.texts)
    return run(audit(workspace, AuditRequest(**defaults | settings), suspect), on_event)


def ask(suspect, count=1, control=None, prompts=None):
    """Replies in the order of their queries, whose numbers are their seeds."""
    control = control or Control()
    suspect.describe(control)
    prompts = prompts or [f"Question {number} ?" for number in range(1, count + 1)]
    queries = [Query(number, prompt, number) for number, prompt in enumerate(prompts, 1)]
    replies = [
        each for each in suspect.answer(queries, SETTINGS, control) if isinstance(each, Reply)
    ]
    return sorted(replies, key=lambda reply: reply.number)


def api(url, key=None, **connection):
    return Api(Connection.to_service(url, **connection), key)
