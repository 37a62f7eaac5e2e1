"""Run torch or llama.cpp in a child process, where an abort cannot take the caller down.

Arguments travel through a pipe, so a secret is never on a command line. A generator in the child
advances only when the parent asks, which is what pauses it.
"""

import faulthandler
import importlib
import os
import pickle
import queue
import re
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, Self

import psutil

from semfp.control import Control
from semfp.edition import NO_TRAINING, TRAINING_PACKAGES, worker_command
from semfp.errors import SemfpError

_SECRET_VARIABLES = ("SEMFP_PASSPHRASE", "SEMFP_FILE_PASSPHRASE", "SEMFP_API_KEY")
_CANCEL_POLL_S = 0.05
_LIMITED = "Under a time limit: "
# Stops glibc from handing each large array back to the system, only to fault it in again.
_ALLOCATOR_SETTINGS = {"MALLOC_MMAP_THRESHOLD_": str(2**28), "MALLOC_TRIM_THRESHOLD_": str(2**30)}


class ChildCrashedError(SemfpError):
    """The child ended without answering: a native abort, or the system ran out of memory."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Child:
    """A generator running in its own process. `target` is "module:function".

    It is stopped if it comes to hold more than `most_bytes` of memory.
    """

    def __init__(
        self, target: str, *arguments: object, control: Control, most_bytes: int | None = None
    ) -> None:
        self._control, self._most_bytes = control, most_bytes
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
            target=_pump, args=(self._process.stdout, self._answers), daemon=True
        )
        self._reader.start()
        self._write((target, arguments))

    def send(self, value: object = None) -> Any:
        """Like `generator.send`: returns the next item, or raises what the generator raised."""
        self._control.checkpoint()
        self._write(value)
        while True:
            self._control.raise_if_cancelled()
            self._enforce_memory_limit()
            with suppress(queue.Empty):
                answer = self._answers.get(timeout=_CANCEL_POLL_S)
                break
        if isinstance(answer, _PipeClosed):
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
        if late := re.search(rf"{_LIMITED}(.*)\nTimeout \(", log.replace("\r", "")):
            return f"{late[1]} ran for too long, and was stopped."
        last_words = " ".join(re.sub(f"{_LIMITED}.*\n", "", log)[-600:].splitlines()[-3:])
        cause = f"exit status {status}" if status >= 0 else signal.strsignal(-status)
        hint = " The computer may have run out of memory." if status == -9 else ""
        return f"The worker process stopped unexpectedly ({cause}).{hint} {last_words}".strip()


@contextmanager
def time_limit(seconds: float, what: str) -> Iterator[None]:
    """End this child if the block overruns, even in native code. The parent says why."""
    print(_LIMITED + what, file=sys.__stderr__, flush=True)
    faulthandler.dump_traceback_later(seconds, exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


class _PipeClosed:
    """Queued after the last message."""


def _pump(pipe: IO[bytes], messages: queue.SimpleQueue[Any]) -> None:
    try:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(pipe))
    finally:
        messages.put(_PipeClosed())


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Native code prints; keep that out of the pipe.
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen_until_orphaned() -> None:
        _pump(sys.stdin.buffer, requests)
        os._exit(0)

    # Read the first message here: unpickling imports modules, which is best kept to one thread.
    target, arguments = pickle.load(sys.stdin.buffer)
    threading.Thread(target=listen_until_orphaned, daemon=True).start()

    def run() -> Generator[Any, Any, None]:
        module, function = target.split(":")
        yield from getattr(importlib.import_module(module), function)(*arguments)

    generator = run()
    while not isinstance(request := requests.get(), _PipeClosed):
        try:
            answer = generator.send(request)
        except (StopIteration, SemfpError, OSError) as error:
            answer = error
        except Exception as error:
            answer = RuntimeError(f"A worker process failed:\n{traceback.format_exc()}")
            if isinstance(error, ModuleNotFoundError) and error.name in TRAINING_PACKAGES:
                answer = SemfpError(NO_TRAINING)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve()
