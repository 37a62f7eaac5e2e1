"""An OpenAI-compatible chat API as a suspect."""

import asyncio
import re
import ssl
from collections.abc import Generator, Sequence
from typing import Any

import httpx
import truststore

from semfp.control import Control
from semfp.errors import InputError, SuspectError
from semfp.events import Progress
from semfp.suspects.http import Response, answer_concurrently, clean_credential, fetch, post
from semfp.suspects.interface import Ending, Query, Reply, SuspectRecord
from semfp.watermark.profile import RequestSettings

_ENDINGS: dict[str, Ending] = {"length": "length", "content_filter": "filtered"}
# Statuses that can be about one prompt, such as a content filter's. Others end the audit.
_PROMPT_REJECTED = {400, 403, 413, 422}
_TRIAL = Query(0, "Say hello.", 0)


class OpenAiApi:
    def __init__(self, url: str, model: str | None = None, credential: str | None = None) -> None:
        self._base = _base_url(url)
        self._model = (model or "").strip() or None
        self._credential = clean_credential(credential or "")
        self._length_field = "max_tokens"
        self._refused: list[str] = []

    def describe(self, control: Control) -> SuspectRecord:
        """Learn the model's name, and the settings that it takes, from one harmless prompt."""
        asyncio.run(self._try_out(control))
        details = {"Model": self._model} if self._model else {}
        if self._refused:
            details["Settings that the service refuses"] = ", ".join(self._refused)
        host = self._base.netloc.decode()
        return SuspectRecord(
            kind="api",
            identity=f"api:{host.replace('localhost', '127.0.0.1')}/{self._model or ''}",
            label=f"{self._model} at {host}" if self._model else host,
            location=str(self._base),
            details=details,
        )

    def answer(
        self, queries: Sequence[Query], settings: RequestSettings, control: Control
    ) -> Generator[Reply | Progress]:
        async def ask(client: httpx.AsyncClient, query: Query) -> Reply:
            return _reply(query, await self._send(client, query, settings, control))

        yield Progress("Asking the service")
        yield from answer_concurrently(self._client, ask, queries, control)

    def _client(self) -> httpx.AsyncClient:
        # httpx follows no redirect unless told to, so the credential goes to this origin alone.
        return httpx.AsyncClient(
            headers={"Authorization": f"Bearer {self._credential}"} if self._credential else {},
            verify=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            timeout=None,  # `fetch` limits the whole exchange, which also ends a trickle.
        )

    def _url(self, route: str) -> httpx.URL:
        return self._base.copy_with(path=f"{self._base.path}/{route}")

    async def _send(
        self, client: httpx.AsyncClient, query: Query, settings: RequestSettings, control: Control
    ) -> Response:
        body = {
            "model": self._model,
            "messages": [{"role": "user", "content": query.prompt}],
            self._length_field: settings.max_tokens,
            "temperature": settings.temperature,
            "seed": query.seed,
        }
        body = {k: v for k, v in body.items() if v is not None and k not in self._refused}
        url = self._url("chat/completions")
        return await post(client, url, body, self._credential, _holds_answer, control)

    async def _try_out(self, control: Control) -> None:
        settings = RequestSettings(max_tokens=16, temperature_percent=70)
        async with self._client() as client:
            self._model = self._model or await self._only_model(client, control)
            while (response := await self._send(client, _TRIAL, settings, control)).status != 200:
                if not self._adapt_to(response):
                    raise SuspectError(response.explanation())

    def _adapt_to(self, response: Response) -> bool:
        """Drop or rename a setting that the error names. False if there is none left to try."""
        if response.status not in (400, 422):
            return False
        if self._length_field == "max_tokens" and "max_completion_tokens" in response.text:
            self._length_field = "max_completion_tokens"
            return True
        for setting in ("temperature", "seed"):
            if setting in response.text and setting not in self._refused:
                self._refused.append(setting)
                return True
        return False

    async def _only_model(self, client: httpx.AsyncClient, control: Control) -> str | None:
        try:
            response = await fetch(
                client, "GET", self._url("models"), None, self._credential, control
            )
            names = [str(model["id"]) for model in response.json()["data"]]
        except (httpx.HTTPError, TimeoutError, LookupError, TypeError):
            return None  # Not every service lists its models; the trial prompt will tell.
        if len(names) > 1:
            raise InputError(f"Name the model to audit. The service has: {', '.join(names[:20])}.")
        return names[0] if names else None


def _base_url(typed: str) -> httpx.URL:
    """Accept a host, a base URL or a whole endpoint, as people paste them."""
    try:
        url = httpx.URL(typed.strip())
    except httpx.InvalidURL as error:
        raise InputError("The API address is not a valid URL.") from error
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError("The API address must start with https:// or http://.")
    if url.userinfo or set(url.params) - {"api-version"}:
        raise InputError(
            "The API address holds a password or a query, which would be written into the report. "
            "Remove it, and give any credential as the API key."
        )
    path = re.sub(r"(/chat/completions|/completions|/models)?/*$", "", url.path, count=1)
    return url.copy_with(path=re.sub(r"(/v1)+$", "/v1", path) or "/v1", fragment=None)


def _choice(response: Response) -> tuple[str, str]:
    """The answer's text and finish reason. Raises LookupError or TypeError on another shape."""
    choice = response.json()["choices"][0]
    message: dict[str, Any] = {"content": None, **choice["message"]}
    content = message["content"] or ""
    if not isinstance(content, str):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    return content, "content_filter" if message.get("refusal") else str(choice.get("finish_reason"))


def _holds_answer(response: Response) -> bool:
    """Gateways report some failures with status 200."""
    try:
        return _choice(response)[1] != "error"
    except (LookupError, TypeError):
        return False


def _reply(query: Query, response: Response) -> Reply:
    ending: Ending
    if response.status == 200:
        text, finish_reason = _choice(response)
        ending = _ENDINGS.get(finish_reason, "finished")
    elif response.status in _PROMPT_REJECTED:
        text, ending = "", "rejected"
    else:
        raise SuspectError(response.explanation())
    return Reply(
        number=query.number, prompt=query.prompt, text=text, ending=ending, raw=response.text
    )
