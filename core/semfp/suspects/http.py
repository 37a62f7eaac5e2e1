"""What every HTTP suspect needs: bounded requests, retries, and several queries at once."""

import asyncio
import json
import queue
import random
import threading
import time
from collections.abc import Awaitable, Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import httpx

from semfp.control import Control
from semfp.errors import InputError, SuspectError
from semfp.suspects.interface import Query, Reply

Result = TypeVar("Result")

CONCURRENCY = 8
TIMEOUT_S = 180.0
MAX_RESPONSE_BYTES = 1_000_000
MAX_ATTEMPTS = 8
MAX_CONNECT_ATTEMPTS = 3
FIRST_BACKOFF_S = 0.25
MAX_WAIT_S = 120
MAX_REJECTIONS_IN_A_ROW = 10
_POLL_S = 0.05
_TRANSIENT = {408, 409, 425, 429}
_ADVICE = {
    401: "Check the API key.",
    402: "The account is out of credit.",
    403: "Check that the API key may use this model.",
    404: "Check the address and the model's name.",
}


@dataclass(frozen=True)
class Response:
    status: int
    text: str
    retry_after_s: float

    def json(self) -> Any:
        """None if the body is not JSON."""
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return None

    def explanation(self) -> str:
        advice = _ADVICE.get(self.status, "")
        if 300 <= self.status < 400:
            advice = "It redirects elsewhere: give the final address."
        elif self.status == 200:
            advice = "That is not a chat completion."
        return (
            f"The service answered HTTP {self.status}: {self.text[:300].strip()} {advice}".strip()
        )


def clean_credential(pasted: str) -> str:
    credential = pasted.strip()
    for position, character in enumerate(credential, 1):
        if not "!" <= character <= "~":
            raise InputError(
                f"The API key has {character!r} at position {position}, which no key contains. "
                "It may have been shortened for display: copy it again in full."
            )
    return credential


async def fetch(
    client: httpx.AsyncClient,
    method: str,
    url: httpx.URL,
    body: object,
    credential: str,
    control: Control,
) -> Response:
    """One exchange, limited in time and size, with the credential struck from what comes back."""

    async def exchange() -> Response:
        async with asyncio.timeout(TIMEOUT_S), client.stream(method, url, json=body) as response:
            content = bytearray()
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > MAX_RESPONSE_BYTES:
                    raise httpx.ReadError(f"the response ran past {MAX_RESPONSE_BYTES:,} bytes")
        text = content.decode(errors="replace")
        # Local servers take placeholders such as "none"; striking those would rewrite replies.
        if len(credential) >= 12 or (credential and response.status_code != 200):
            text = text.replace(credential, "[credential]")
        return Response(response.status_code, text, _retry_after_s(response.headers))

    return await _unless_cancelled(asyncio.create_task(exchange()), control)


async def post(
    client: httpx.AsyncClient,
    url: httpx.URL,
    body: object,
    credential: str,
    holds_answer: Callable[[Response], bool],
    control: Control,
) -> Response:
    """Retry until there is an answer or a failure that trying again would not cure."""
    for attempt in range(1, MAX_ATTEMPTS + 1):
        wait_s = FIRST_BACKOFF_S * 2 ** (attempt - 1) * random.uniform(0.5, 1)
        try:
            response = await fetch(client, "POST", url, body, credential, control)
        except (httpx.HTTPError, TimeoutError) as error:
            problem = f"No answer from {url.netloc.decode()}: {str(error) or 'it timed out'}."
            if isinstance(error, httpx.ConnectError) and attempt >= MAX_CONNECT_ATTEMPTS:
                break
        else:
            if response.status == 200 and holds_answer(response):
                return response
            if 200 < response.status < 500 and response.status not in _TRANSIENT:
                return response
            problem = response.explanation()
            if "insufficient_quota" in response.text:
                raise SuspectError(f"The account's quota is used up. {problem}")
            if response.retry_after_s > MAX_WAIT_S:
                raise SuspectError(
                    f"The service asks for a wait of {response.retry_after_s / 60:,.0f} minutes. "
                    f"{problem}"
                )
            wait_s = max(wait_s, response.retry_after_s)
        if attempt < MAX_ATTEMPTS:
            await _unless_cancelled(asyncio.create_task(asyncio.sleep(wait_s)), control)
    raise SuspectError(f"{problem} (Tried {attempt} times.)")


def answer_concurrently(
    open_client: Callable[[], httpx.AsyncClient],
    ask: Callable[[httpx.AsyncClient, Query], Awaitable[Reply]],
    queries: Sequence[Query],
    control: Control,
) -> Generator[Reply]:
    """A pause holds back new requests, while those already sent are still delivered."""
    arrivals: queue.SimpleQueue[Reply | BaseException | None] = queue.SimpleQueue()
    waiting = iter(queries)
    # Requests may run only a little ahead of the consumer, so that an early stop wastes few.
    credit = threading.Semaphore(2 * CONCURRENCY)
    closed = threading.Event()

    async def work(client: httpx.AsyncClient) -> None:
        for query in waiting:
            while control.paused or not credit.acquire(blocking=False):
                await asyncio.sleep(_POLL_S / 10)
            arrivals.put(await ask(client, query))

    async def run() -> None:
        async with open_client() as client:
            workers = [asyncio.create_task(work(client)) for _ in range(CONCURRENCY)]
            everyone = asyncio.gather(*workers)
            try:
                while not everyone.done() and not closed.is_set():
                    await asyncio.wait([everyone], timeout=_POLL_S)
                if everyone.done():
                    everyone.result()
            finally:
                for worker in workers:
                    worker.cancel()
                await asyncio.gather(everyone, *workers, return_exceptions=True)

    def serve() -> None:
        try:
            asyncio.run(run())
            arrivals.put(None)
        except BaseException as error:
            arrivals.put(error)

    thread = threading.Thread(target=serve, name="semfp-http", daemon=True)
    thread.start()
    try:
        yield from _deliver(arrivals, credit, control)
    finally:
        closed.set()
        thread.join()


def _deliver(
    arrivals: queue.SimpleQueue[Reply | BaseException | None],
    credit: threading.Semaphore,
    control: Control,
) -> Generator[Reply]:
    rejections_in_a_row = 0
    while True:
        try:
            arrival = arrivals.get(timeout=_POLL_S)
        except queue.Empty:
            control.raise_if_cancelled()
            continue
        if arrival is None:
            return
        if isinstance(arrival, BaseException):
            raise arrival
        yield arrival
        credit.release()
        rejections_in_a_row = rejections_in_a_row + 1 if arrival.ending == "rejected" else 0
        if rejections_in_a_row >= MAX_REJECTIONS_IN_A_ROW:
            raise SuspectError(
                f"The service rejected {rejections_in_a_row} prompts in a row: {arrival.raw[:300]}"
            )


async def _unless_cancelled(task: asyncio.Task[Result], control: Control) -> Result:
    try:
        while not task.done():
            control.raise_if_cancelled()
            await asyncio.wait([task], timeout=_POLL_S)
        return task.result()
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


def _retry_after_s(headers: httpx.Headers) -> float:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0.0
