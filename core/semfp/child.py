"""Run torch or llama.cpp in a child process, where an abort cannot take the caller down.

Arguments travel through a pipe, so a secret is never on a command line. A generator in the child
advances only when the parent asks, which is what pauses it.
"""

import os
import pickle
import queue
import re
import signal
import subprocess
import tempfile
import threading
from contextlib import suppress
from typing import Any, Self

import psutil

from semfp.control import Control
from semfp.edition import worker_command
from semfp.errors import SemfpError
from semfp.events import Job
from semfp.worker import LIMITED, Call, PipeClosed, pump

_SECRET_VARIABLES = ("SEMFP_PASSPHRASE", "SEMFP_FILE_PASSPHRASE", "SEMFP_API_KEY")
_CANCEL_POLL_S = 0.05
# Stops glibc from handing each large array back to the system, only to fault it in again.
_ALLOCATOR_SETTINGS = {"MALLOC_MMAP_THRESHOLD_": str(2**28), "MALLOC_TRIM_THRESHOLD_": str(2**30)}


class ChildCrashedError(SemfpError):
    """The child ended without answering: a native abort, or the system ran out of memory."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Child:
    """A generator running in its own process. `target` is "module:function".

    `yield from` gives what it returns. It is stopped if it holds more than `most_bytes` of memory.
    It can call the methods of `lent`, through `worker.Borrowed`.
    """

    def __init__(
        self,
        target: str,
        *arguments: object,
        control: Control,
        most_bytes: int | None = None,
        lent: object = None,
    ) -> None:
        self._control, self._most_bytes, self._lent = control, most_bytes, lent
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the child
        self._process = subprocess.Popen(
            worker_command(),
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=_ALLOCATOR_SETTINGS
            | {name: text for name, text in os.environ.items() if name not in _SECRET_VARIABLES},
        )
        self._answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._reader = threading.Thread(
            target=pump, args=(self._process.stdout, self._answers), daemon=True
        )
        self._reader.start()
        self._write((target, arguments))

    def send(self, value: object = None) -> Any:
        """Like `generator.send`: returns the next item, or raises what the generator raised."""
        self._control.checkpoint()
        self._write(value)
        while isinstance(answer := self._next_answer(), Call):
            try:
                self._write(getattr(self._lent, answer.method)(*answer.arguments))
            except SemfpError as error:
                self._write(error)
        if isinstance(answer, PipeClosed):
            raise ChildCrashedError(self._describe_crash(), self._process.wait())
        if isinstance(answer, BaseException):
            raise answer
        return answer

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return self.send()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._reader.join()
        for stream in (self._process.stdin, self._process.stdout, self._log):
            if stream:
                with suppress(OSError):
                    stream.close()

    def _next_answer(self) -> Any:
        while True:
            self._control.raise_if_cancelled()
            self._enforce_memory_limit()
            with suppress(queue.Empty):
                return self._answers.get(timeout=_CANCEL_POLL_S)

    def _enforce_memory_limit(self) -> None:
        """Watched from here, since only Linux enforces a process's own limit."""
        if not self._most_bytes:
            return
        with suppress(psutil.Error):
            if psutil.Process(self._process.pid).memory_info().rss > self._most_bytes:
                self._process.kill()
                message = f"It needed over {self._most_bytes // 10**6:,} MB of memory."
                raise ChildCrashedError(message, self._process.wait())

    def _write(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # A dead child is reported by the read that follows.
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def _describe_crash(self) -> str:
        status = self._process.wait()
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 50_000))
        log = self._log.read().decode(errors="replace")
        if late := re.search(rf"{LIMITED}(.*)\nTimeout \(", log.replace("\r", "")):
            return f"{late[1]} ran for too long, and was stopped."
        last_words = " ".join(re.sub(f"{LIMITED}.*\n", "", log)[-600:].splitlines()[-3:])
        cause = f"exit status {status}" if status >= 0 else signal.strsignal(-status)
        hint = " The computer may have run out of memory." if status == -9 else ""
        return f"The worker process stopped unexpectedly ({cause}).{hint} {last_words}".strip()


def in_child(target: str, *arguments: object, control: Control | None, **options: Any) -> Job[Any]:
    """The job `target`, run in a process of its own. The `options` are `Child`'s."""
    with Child(target, *arguments, control=control or Control(), **options) as child:
        return (yield from child)
