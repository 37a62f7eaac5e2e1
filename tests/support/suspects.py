"""Suspects that follow a script, for faults and for replaying real replies quickly."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from semfp.audit.planning import AuditRequest
from semfp.audit.runner import audit
from semfp.events import run
from semfp.suspects.interface import Reply, SuspectRecord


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


def completion(text, finish_reason="stop"):
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": finish_reason}]}


@contextmanager
def fake_api(respond, models=("only-model",)):
    """`respond(body)` returns a status, a JSON body and, optionally, headers.

    Yields the base URL and the list of (path, headers, body) that have been posted to it.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self._send(200, {"data": [{"id": name} for name in models]})

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.path, self.headers, body))
            self._send(*respond(body))

        def _send(self, status, body, headers=()):
            content = json.dumps(body).encode()
            with suppress(ConnectionError):
                self.send_response(status)
                for header in (*headers, ("Content-Length", len(content))):
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()
            thread.join()


def is_trial(body):
    return body["messages"][0]["content"] == "Say hello."


def replaying(texts):
    """A service that always gives the same text for the same seed."""
    return lambda body: completion(texts[body["seed"] % len(texts)])
