"""The inside of a child process: it runs the generator that `semfp.child` names."""

import faulthandler
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import IO, Any

from semfp.edition import NO_TRAINING, TRAINING_PACKAGES
from semfp.errors import SemfpError

LIMITED = "Under a time limit: "

_requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
_answers: IO[bytes]


class PipeClosed:
    """Queued after the last message."""


@dataclass(frozen=True, repr=False)
class Call:
    method: str
    arguments: tuple[object, ...]


class Borrowed:
    """Stands for the object that the parent lent. Its methods run there."""

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: object) -> Any:
            _answer(Call(method, arguments))
            if isinstance(result := _requests.get(), SemfpError):
                raise result
            if isinstance(result, PipeClosed):
                raise SystemExit
            return result

        return call


@contextmanager
def time_limit(seconds: float, what: str) -> Iterator[None]:
    """End this child if the block overruns, even in native code. The parent says why."""
    print(LIMITED + what, file=sys.__stderr__, flush=True)
    faulthandler.dump_traceback_later(seconds, exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def pump(pipe: IO[bytes], messages: queue.SimpleQueue[Any]) -> None:
    try:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(pipe))
    finally:
        messages.put(PipeClosed())


def serve() -> None:
    global _answers
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    _answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Native code prints; keep that out of the pipe.

    def listen_until_orphaned() -> None:
        pump(sys.stdin.buffer, _requests)
        os._exit(0)

    # Read the first message here: unpickling imports modules, which is best kept to one thread.
    target, arguments = pickle.load(sys.stdin.buffer)
    threading.Thread(target=listen_until_orphaned, daemon=True).start()

    def run() -> Generator[Any, Any, Any]:
        return (yield from resolve_name(target)(*arguments))

    generator = run()
    while not isinstance(request := _requests.get(), PipeClosed):
        try:
            answer = generator.send(request)
        except (StopIteration, SemfpError, OSError) as error:
            answer = error
        except Exception as error:
            answer = RuntimeError(f"A worker process failed:\n{traceback.format_exc()}")
            if isinstance(error, ModuleNotFoundError) and error.name in TRAINING_PACKAGES:
                answer = SemfpError(NO_TRAINING)
        _answer(answer)


def _answer(message: object) -> None:
    pickle.dump(message, _answers)
    _answers.flush()
