"""How many requests may be out at once, when the next may start, and how long one may take."""

import asyncio
import random
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from semfp.control import Control

LONGEST_TIMEOUT_S = 300.0
SHORTEST_TIMEOUT_S = 5.0
FIRST_WINDOW = 8
_ENOUGH_LATENCIES = 4
_POLL_S = 0.02


class Pacer:
    """Opens up while a service keeps up and backs off when it complains, as TCP does."""

    def __init__(self, most_at_once: int, mean_gap_s: float, control: Control) -> None:
        self._most = 1 if mean_gap_s else most_at_once
        self._mean_gap_s = mean_gap_s
        self._control = control
        self._window = float(min(FIRST_WINDOW, self._most))
        self._out = 0
        self._freed = asyncio.Condition()
        self._not_before = 0.0
        self._backed_off_at: float | None = None
        self._latencies: deque[float] = deque(maxlen=100)
        self._limits: dict[asyncio.Timeout, int] = {}

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[float]:
        """Held while one request is out. Gives its starting time."""
        async with self._freed:
            await self._freed.wait_for(lambda: self._out + 1 <= self._window)
            self._out += 1
        try:
            while self._control.paused or time.monotonic() < self._not_before:
                await asyncio.sleep(_POLL_S)
            yield time.monotonic()
        finally:
            if self._mean_gap_s:
                self.hold(random.expovariate(1 / self._mean_gap_s))
            async with self._freed:
                self._out -= 1
                self._freed.notify(max(0, int(self._window) - self._out))

    @asynccontextmanager
    async def time_limit(self, earlier_timeouts: int) -> AsyncIterator[None]:
        """Far above what the service has been taking, and more each time that is not enough."""
        async with asyncio.timeout(self._timeout_s(earlier_timeouts)) as limit:
            self._limits[limit] = earlier_timeouts
            try:
                yield
            finally:
                del self._limits[limit]

    def _timeout_s(self, earlier_timeouts: int) -> float:
        if len(self._latencies) < _ENOUGH_LATENCIES:
            return LONGEST_TIMEOUT_S
        usual = max(SHORTEST_TIMEOUT_S, 10 * max(self._latencies))
        return min(LONGEST_TIMEOUT_S, usual * 2.0**earlier_timeouts)

    def succeeded(self, started_at: float) -> None:
        self._latencies.append(time.monotonic() - started_at)
        if len(self._latencies) == _ENOUGH_LATENCIES:  # Those already out got the longest limit.
            now = asyncio.get_running_loop().time()
            for limit, earlier_timeouts in self._limits.items():
                if not limit.expired():
                    limit.reschedule(now + self._timeout_s(earlier_timeouts))
        growth = 2 if self._backed_off_at is None else 1 / self._window
        self._window = min(self._most, self._window + growth)

    def overloaded(self, started_at: float) -> None:
        # Requests that were already out all tell of the same overload.
        if self._backed_off_at is None or started_at > self._backed_off_at:
            self._window = max(1.0, 0.7 * min(self._window, self._out))
            self._backed_off_at = time.monotonic()

    def hold(self, seconds: float) -> None:
        """Start nothing for this long."""
        self._not_before = max(self._not_before, time.monotonic() + seconds)
