"""An API as a suspect."""

import base64
import ssl
from collections.abc import Generator, Sequence
from functools import cached_property

import httpx
import truststore

from semfp.control import Control
from semfp.errors import InputError, SuspectError
from semfp.events import Progress
from semfp.records import sha256
from semfp.suspects.api.connection import Connection
from semfp.suspects.api.credentials import Credentials
from semfp.suspects.api.dispatch import Dispatcher, run_until
from semfp.suspects.api.http import Redactor, Response
from semfp.suspects.api.pacing import Pacer
from semfp.suspects.api.retrying import Sender
from semfp.suspects.api.services import SERVICES
from semfp.suspects.api.trial import TRIAL, Manner, try_out
from semfp.suspects.interface import Query, Reply, SuspectRecord
from semfp.watermark.profile import RequestSettings

# Statuses that can be about one prompt, such as a content filter's. Others end the audit.
_PROMPT_REJECTED = {400, 403, 413, 422}
_TRIAL_ATTEMPTS = 4  # Someone is waiting to hear what is wrong.


class Api:
    def __init__(
        self,
        connection: Connection,
        api_key: str | None = None,
        *,
        secrets: dict[str, str] | None = None,
        credentials: Credentials | None = None,
    ) -> None:
        """`secrets` fill a template. `credentials` adds those not given, and keeps what works."""
        self._connection = connection
        key = _clean_key(api_key or "")
        self._secrets = (secrets or {}) | ({"api_key": key} if key else {})
        self._credentials = credentials

    def describe(self, control: Control) -> SuspectRecord:
        """Send the trial prompt. This must come before `answer`."""
        address = self._connection.url
        saved = self._credentials.recall(address) if self._credentials else {}
        self._secrets = saved | self._secrets
        self._redact = Redactor(self._secrets.values())

        async def trial() -> tuple[Manner, Response]:
            sender = Sender(Pacer(1, 0, control), self._redact, lambda _: None, _TRIAL_ATTEMPTS)
            async with self._client() as client:
                return await try_out(client, sender, self._connection, self._secrets)

        outcome = run_until(lambda: control.cancelled, trial())
        control.raise_if_cancelled()
        assert outcome
        self._manner, response = outcome
        if self._credentials and self._secrets != saved:
            self._credentials.remember(address, self._secrets)
        return _record(self._manner, response)

    def answer(
        self, queries: Sequence[Query], settings: RequestSettings, control: Control
    ) -> Generator[Reply | Progress]:
        pace, manner = self._connection.pace, self._manner
        dispatcher = Dispatcher(queries, 1 if pace.mean_gap_s else pace.most_at_once, control)
        pacer = Pacer(pace.most_at_once, pace.mean_gap_s, control)
        sender = Sender(pacer, self._redact, dispatcher.announce)

        async def ask(client: httpx.AsyncClient, query: Query) -> Reply:
            request, copy = manner.request_and_copy(query, settings, self._secrets)
            response = await sender.send(client, request, manner.holds_answer, query.number)
            return _reply(query, copy, response, manner)

        yield Progress("Asking the service")
        yield from dispatcher.replies(self._client, ask)

    def _client(self) -> httpx.AsyncClient:
        # httpx follows no redirect unless told to, so credentials go to this origin alone.
        try:
            return httpx.AsyncClient(verify=self._system_certificates, timeout=None)
        except (ValueError, httpx.InvalidURL):  # Not shown: it may hold the proxy's password.
            raise InputError("The proxy set in HTTPS_PROXY or ALL_PROXY is not valid.") from None

    @cached_property
    def _system_certificates(self) -> ssl.SSLContext:
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _clean_key(pasted: str) -> str:
    key = pasted.strip().removeprefix("Bearer ")
    for position, character in enumerate(key, 1):
        if not "!" <= character <= "~":
            raise InputError(
                f"The API key has {character!r} at position {position}, which no key contains. "
                "It may have been shortened for display: copy it again in full."
            )
    return key


def _record(manner: Manner, response: Response) -> SuspectRecord:
    connection, answer, certificate = manner.connection, manner.read(response), response.certificate
    assert answer
    details = {
        "Service": SERVICES[connection.service].title if connection.service else "Its own format",
        "Model": connection.model,
        "Provider": connection.provider,
        "Certificate SHA-256": sha256(certificate) if certificate else "",
        "Reply found at": connection.reply_path,
        f"Reply to “{TRIAL.prompt}”": " ".join(answer.text.split())[:200] or "(empty)",
    }
    departures = []
    if manner.refused:
        departures.append(f"the service refuses {', '.join(manner.refused)}")
    elif "temperature" not in manner.template.placeholders():
        departures.append("the service chooses its own temperature")
    if manner.reasoning_tokens:
        departures.append(f"{manner.reasoning_tokens:,} more tokens are allowed, for reasoning")
    return SuspectRecord(
        kind="api",
        identity=connection.identity,
        label=f"{connection.model} at {connection.host}" if connection.model else connection.host,
        location=manner.template.url,
        details={name: value for name, value in details.items() if value},
        certificate=base64.b64encode(certificate).decode(),
        departures=departures,
        reasoning_tokens=manner.reasoning_tokens,
        reopen_with=connection.stored(),
    )


def _reply(query: Query, request: str, response: Response, manner: Manner) -> Reply:
    answer = manner.read(response) if response.status == 200 else None
    if not answer and response.status not in _PROMPT_REJECTED:
        raise SuspectError(response.explanation())
    return Reply(
        number=query.number,
        prompt=query.prompt,
        text=answer.text if answer else "",
        ending=answer.ending if answer else "rejected",
        raw=response.text,
        billed_tokens=answer.billed_tokens if answer else None,
        request=request,
        certificate_sha256=sha256(response.certificate) if response.certificate else "",
    )
