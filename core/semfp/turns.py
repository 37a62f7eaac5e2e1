"""Jobs that run a model take turns: on one GPU, or the same cores, two take longer than in turn."""

import os
import time
from collections import defaultdict, deque
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from semfp.control import Control
from semfp.events import Job, Progress
from semfp.records import sha256

WAITING = "Waiting for its turn: another job, running or paused, has the processor or GPU"
_POLL_S = 0.1
# First come, first served within a process. The file settles it between processes.
_queues: defaultdict[Path, deque[object]] = defaultdict(deque)


def take_turn(home: Path, control: Control) -> Job[ExitStack]:
    """The turn ends when the result is closed. Each choice of GPUs has a queue of its own."""
    devices = sha256(os.environ.get("CUDA_VISIBLE_DEVICES", "").encode())[:8]
    path, ticket = home / "locks" / f"turn-{devices}", object()
    lock, queue = FileLock(path, thread_local=False), _queues[path]
    with ExitStack() as turn:
        queue.append(ticket)
        turn.callback(queue.remove, ticket)
        while True:
            control.raise_if_cancelled()
            if queue[0] is ticket:
                with suppress(Timeout):
                    turn.enter_context(lock.acquire(timeout=0))
                    return turn.pop_all()
            yield Progress(WAITING)
            time.sleep(_POLL_S)
