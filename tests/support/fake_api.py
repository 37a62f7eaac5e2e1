"""A loopback server that answers as a test tells it to."""

import json
import socket
import struct
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Request:
    path: str
    headers: object
    content: bytes

    @property
    def body(self):
        return json.loads(self.content)

    @property
    def is_trial(self):
        return b"hello." in self.content or "hello." in self.path


@contextmanager
def fake_api(respond, models=("only-model",), tls=None):
    """`respond(request)` gives a status, a body and any headers, or else a fault from below.

    Yields the base URL, and the list of requests other than those for the list of models.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            if self.path.endswith("/models"):
                return self.send(200, {"data": [{"id": name} for name in models]})
            if self.path.endswith("/api/tags"):
                return self.send(200, {"models": [{"name": name} for name in models]})
            return self.do_POST()

        def do_POST(self):
            content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            requests.append(request := Request(self.path, self.headers, content))
            response = respond(request)
            response(self) if callable(response) else self.send(*response)

        def send(self, status, body, headers=()):
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for header in (*headers, ("Content-Length", len(content))):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

        def handle(self):
            with suppress(OSError, ValueError):  # The client has gone, perhaps in mid-request.
                super().handle()

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()
            thread.join()


def completion(text, finish_reason="stop", **fields):
    choice = {"message": {"content": text}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], **fields}


def replaying(texts, delay_s=0):
    """A service that always gives the same text for the same seed."""

    def respond(request):
        time.sleep(delay_s)
        return completion(texts[request.body["seed"] % len(texts)])

    return respond


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.close_connection = True
    handler.connection.close()


def stall(handler):
    handler.connection.recv(1)  # Until the client gives up.
    handler.close_connection = True


def endless(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
    while True:
        handler.wfile.write(b" " * 65_536)


FAULTS = {
    "429": (429, {"error": "slow down"}),
    "5xx": (502, b"<html>Bad gateway</html>"),
    "reset": reset,
    "stall": stall,
    "broken JSON": (200, b'{"choices": [{"mess'),
    "endless body": endless,
}
