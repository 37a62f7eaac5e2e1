"""Sending a request until there is an answer, or a failure that trying again would not cure."""

import asyncio
import random
import re
from collections.abc import Callable
from dataclasses import dataclass

import httpx

from semfp.errors import SuspectError
from semfp.events import Progress
from semfp.suspects.api.http import Redactor, Response, explain_silence, fetch
from semfp.suspects.api.pacing import Pacer
from semfp.suspects.interface import Setback

MAX_ATTEMPTS = 12
FIRST_BACKOFF_S = 0.25
LONGEST_BACKOFF_S = 20
MAX_WAIT_S = 120
_TRANSIENT = {408, 409, 424, 425, 429}
_OVERLOADED = {429, 503, 529}
_OUT_OF_MONEY = re.compile("insufficient_quota|credit_balance_exhausted|spend_limit_exceeded")


@dataclass(frozen=True)
class Sender:
    pacer: Pacer
    redact: Redactor
    announce: Callable[[Progress], object]
    attempts: int = MAX_ATTEMPTS

    async def send(
        self,
        client: httpx.AsyncClient,
        request: httpx.Request,
        holds_answer: Callable[[Response], bool],
        number: int = 0,
    ) -> Response:
        """Returns an answer, or a response that says the request itself is wrong."""
        timeouts = 0
        for attempt in range(1, self.attempts + 1):
            async with self.pacer.turn() as started_at:
                try:
                    async with self.pacer.time_limit(timeouts):
                        response = await fetch(client, request, self.redact)
                except (httpx.HTTPError, TimeoutError) as error:
                    problem = explain_silence(error, request.url.netloc.decode())
                    if isinstance(error, TimeoutError):
                        timeouts += 1
                        self.pacer.overloaded(started_at)
                else:
                    if response.status == 200 and holds_answer(response):
                        self.pacer.succeeded(started_at)
                        return response
                    if not _is_worth_retrying(response):
                        return response
                    problem = response.explanation()
                    self._heed(response, started_at)
            problem = self.redact(problem, is_error=True)
            self.announce(Setback("Asking the service", number=number, problem=problem))
            if attempt < self.attempts:
                backoff_s = min(LONGEST_BACKOFF_S, FIRST_BACKOFF_S * 2 ** (attempt - 1))
                if backoff_s > 1:
                    self.announce(Progress(f"Trying again ({attempt} of {self.attempts - 1})"))
                await asyncio.sleep(backoff_s * random.uniform(0.5, 1))
        raise SuspectError(f"{problem} (Tried {self.attempts} times.)")

    def _heed(self, response: Response, started_at: float) -> None:
        wait_s = response.retry_after_s
        if _OUT_OF_MONEY.search(response.text):
            raise SuspectError(f"The account's quota is used up. {response.explanation()}")
        if wait_s > MAX_WAIT_S:
            raise SuspectError(
                f"The service asks for a wait of {wait_s / 60:,.0f} minutes. "
                f"{response.explanation()}"
            )
        if response.status in _OVERLOADED:
            self.pacer.overloaded(started_at)
        self.pacer.hold(wait_s)
        if wait_s > 1:
            self.announce(Progress(f"Waiting {wait_s:.0f} seconds, as the service asks"))


def _is_worth_retrying(response: Response) -> bool:
    by_status = response.status == 200 or response.status >= 500 or response.status in _TRANSIENT
    return {"true": True, "false": False}.get(response.headers.get("x-should-retry"), by_status)
