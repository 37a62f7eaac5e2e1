"""Runs requests on a thread of their own, and hands the replies to a plain generator."""

import asyncio
import queue
import threading
import warnings
from collections.abc import Awaitable, Callable, Coroutine, Generator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import httpx

from semfp.control import Control
from semfp.errors import SuspectError
from semfp.events import Progress
from semfp.suspects.api.pacing import FIRST_WINDOW
from semfp.suspects.interface import Query, Reply

Result = TypeVar("Result")
Announce = Callable[[Progress], object]
Ask = Callable[[httpx.AsyncClient, Query], Awaitable[Reply]]

MAX_REJECTIONS_IN_A_ROW = 10
_POLL_S = 0.02

# anyio warns of this when a request is cancelled just as it connects, which is no fault.
warnings.filterwarnings("ignore", "coroutine 'connect_tcp.* was never awaited")


def run_until(stopped: Callable[[], bool], work: Coroutine[Any, Any, Result]) -> Result | None:
    """Like `asyncio.run`, but gives up as soon as `stopped()`."""

    async def watch() -> Result | None:
        task = asyncio.create_task(work)
        while not task.done() and not stopped():
            await asyncio.wait([task], timeout=_POLL_S)
        return task.result() if task.done() else None  # On leaving, asyncio cancels the rest.

    return asyncio.run(watch())


class Dispatcher:
    """A pause holds back new requests, while those already sent are still delivered."""

    def __init__(self, queries: Sequence[Query], workers: int, control: Control) -> None:
        self._queries = queries
        self._workers = workers
        self._control = control
        self._arrivals: queue.SimpleQueue[Reply | Progress | Exception] = queue.SimpleQueue()
        self._taken = 0  # How many of the first queries the consumer has had replies to.
        self.announce: Announce = self._arrivals.put

    def replies(
        self, open_client: Callable[[], httpx.AsyncClient], ask: Ask
    ) -> Generator[Reply | Progress]:
        closed = threading.Event()

        def serve() -> None:
            try:
                run_until(closed.is_set, self._ask_all(open_client, ask))
            except Exception as error:
                self._arrivals.put(error)

        thread = threading.Thread(target=serve, name="semfp-http", daemon=True)
        thread.start()
        try:
            yield from self._deliver()
        finally:
            closed.set()
            thread.join()

    async def _ask_all(self, open_client: Callable[[], httpx.AsyncClient], ask: Ask) -> None:
        waiting = enumerate(self._queries)

        async def work() -> None:
            # A client each: httpx's pool slows down with the square of its connections.
            async with open_client() as client:
                for index, query in waiting:
                    while index >= self._taken + self._lead():
                        await asyncio.sleep(_POLL_S / 4)
                    self._arrivals.put(await ask(client, query))

        await asyncio.gather(*(work() for _ in range(self._workers)))

    def _lead(self) -> int:
        """How far requests may run ahead. It starts small, so that an early stop wastes few."""
        return min(FIRST_WINDOW + 2 * self._taken, 3 * self._workers)

    def _deliver(self) -> Generator[Reply | Progress]:
        delivered: set[int] = set()
        rejections_in_a_row = 0
        while self._taken < len(self._queries):
            arrival = self._next_arrival()
            if isinstance(arrival, Exception):
                raise arrival
            if isinstance(arrival, Progress):
                yield arrival
                continue
            delivered.add(arrival.number)
            while (
                self._taken < len(self._queries) and self._queries[self._taken].number in delivered
            ):
                self._taken += 1
            yield arrival
            rejections_in_a_row = rejections_in_a_row + 1 if arrival.ending == "rejected" else 0
            if rejections_in_a_row >= MAX_REJECTIONS_IN_A_ROW:
                raise SuspectError(
                    f"The service rejected {rejections_in_a_row} prompts in a row: "
                    f"{arrival.raw[:300]}"
                )

    def _next_arrival(self) -> Reply | Progress | Exception:
        while True:
            with suppress(queue.Empty):
                return self._arrivals.get(timeout=_POLL_S)
            self._control.raise_if_cancelled()
