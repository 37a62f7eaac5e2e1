"""One harmless prompt, sent until semfp knows how this service must be asked."""

import asyncio
import re
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace

import httpx

from semfp.errors import InputError, SuspectError
from semfp.suspects.api import reply_path
from semfp.suspects.api.answers import MALFORMED, Answer
from semfp.suspects.api.connection import Connection
from semfp.suspects.api.http import Response, fetch
from semfp.suspects.api.retrying import Sender
from semfp.suspects.api.services import OPTIONAL_FIELDS, SERVICES
from semfp.suspects.api.template import RequestTemplate
from semfp.suspects.interface import Query
from semfp.watermark.profile import RequestSettings
from semfp.watermark.reading import holds_reasoning

TRIAL = Query(0, "Say hello.", 1)
REASONING_TOKENS = 4_000
_SETTINGS = RequestSettings(max_tokens=32, temperature_percent=70)
_LISTING_TIMEOUT_S = 15
_OTHER_ROUTE = {"openai": "openai-completions", "openai-completions": "openai"}
_WRONG_ROUTE = re.compile(r"chat.template|a chat model|v1/(chat/)?completions", re.IGNORECASE)


@dataclass(frozen=True)
class Manner:
    """How a service is asked, and how its replies are read."""

    connection: Connection
    template: RequestTemplate
    refused: tuple[str, ...] = ()
    reasoning_tokens: int = 0

    def request(
        self, query: Query, settings: RequestSettings, secrets: dict[str, str]
    ) -> httpx.Request:
        return self.request_and_copy(query, settings, secrets)[0]

    def request_and_copy(
        self, query: Query, settings: RequestSettings, secrets: dict[str, str]
    ) -> tuple[httpx.Request, str]:
        """The copy is for the record. It is built without the secrets, so it cannot hold one."""
        values = {
            "prompt": query.prompt,
            "seed": query.seed,
            "max_tokens": settings.max_tokens + self.reasoning_tokens,
            "temperature": settings.temperature,
            "uuid": str(uuid.uuid4()),
        }
        copy = self.template.request(dict.fromkeys(secrets, "[credential]") | values)
        headers = (f"{name}: {value}" for name, value in copy.headers.items())
        lines = [f"{copy.method} {copy.url}", *headers, "", copy.read().decode(errors="replace")]
        return self.template.request(secrets | values), "\n".join(lines)

    def read(self, response: Response) -> Answer | None:
        """Gateways report some failures with status 200."""
        with suppress(*MALFORMED):
            if self.connection.template:
                return reply_path.read(response, self._reply_path(response))
            return SERVICES[self.connection.service].read(response.json)
        return None

    def holds_answer(self, response: Response) -> bool:
        return self.read(response) is not None

    def knowing_the_path_in(self, response: Response) -> "Manner":
        update = {"reply_path": self._reply_path(response)}
        return replace(self, connection=self.connection.model_copy(update=update))

    def _reply_path(self, response: Response) -> str:
        return self.connection.reply_path or reply_path.guess(response, TRIAL.prompt)


async def try_out(
    client: httpx.AsyncClient, sender: Sender, connection: Connection, secrets: dict[str, str]
) -> tuple[Manner, Response]:
    if not connection.template and not connection.model:
        model = await _only_model(client, sender, connection, secrets)
        connection = connection.model_copy(update={"model": model})
    manner: Manner | None = _first_manner(connection, secrets)
    other_route = _OTHER_ROUTE.get(connection.service)
    first_problem = ""
    while manner:
        request = manner.request(TRIAL, _SETTINGS, secrets)
        response = await sender.send(client, request, manner.holds_answer)
        if response.status == 200 and (answer := manner.read(response)):
            if connection.template:
                manner = manner.knowing_the_path_in(response)
            if answer.reasoned or holds_reasoning(answer.text):
                manner = replace(manner, reasoning_tokens=REASONING_TOKENS)
            return manner, response
        problem = response.explanation()
        if other_route and (response.status == 404 or _WRONG_ROUTE.search(response.text)):
            manner = _first_manner(connection.model_copy(update={"service": other_route}), secrets)
            first_problem, other_route = problem, None
        else:
            manner = _adapted(manner, response)
    raise SuspectError(first_problem or problem)


def _first_manner(connection: Connection, secrets: dict[str, str]) -> Manner:
    if connection.template:
        needed = {n for n in connection.template.placeholders() if re.match("secret:|api_key", n)}
        if needed - set(secrets):
            raise InputError(
                "The request needs a credential that semfp does not hold. Give the API key, or "
                "the cURL command again."
            )
        return Manner(connection, connection.template)
    service = SERVICES[connection.service]
    if service.needs_model and not connection.model:
        raise InputError("Name the model to audit.")
    template = service.template(httpx.URL(connection.url), connection.model, "api_key" in secrets)
    if connection.provider:
        assert isinstance(template.body, dict)
        pinned = {
            "only": [connection.provider],
            "allow_fallbacks": False,
            "require_parameters": True,
        }
        template = template.model_copy(update={"body": {**template.body, "provider": pinned}})
    return Manner(connection, template)


def _adapted(manner: Manner, response: Response) -> Manner | None:
    """Rename or drop a field that the error names. None if there is nothing left to try."""
    template = manner.template
    if response.status not in (400, 422) or manner.connection.template:
        return None
    if template.has("max_tokens") and "max_completion_tokens" in response.text:
        return replace(manner, template=template.renaming("max_tokens", "max_completion_tokens"))
    for field in filter(template.has, OPTIONAL_FIELDS):
        if re.search(rf"\b{field.removesuffix('Config')}", response.text, re.IGNORECASE):
            refused = (*manner.refused, field)
            return replace(manner, template=template.renaming(field, None), refused=refused)
    return None


async def _only_model(
    client: httpx.AsyncClient, sender: Sender, connection: Connection, secrets: dict[str, str]
) -> str:
    service = SERVICES[connection.service]
    listing = replace(service, route=service.models_route)
    template = listing.template(httpx.URL(connection.url), "", "api_key" in secrets)
    request = template.model_copy(update={"method": "GET", "body": None}).request(secrets)
    try:
        async with asyncio.timeout(_LISTING_TIMEOUT_S):
            body = (await fetch(client, request, sender.redact)).json
        names = [str(each.get("id") or each["name"]) for each in body.get("data") or body["models"]]
    except (httpx.HTTPError, TimeoutError, *MALFORMED):
        return ""  # Not every service lists its models; the trial prompt will tell.
    if len(names) > 1:
        raise InputError(f"Name the model to audit. The service has: {', '.join(names[:20])}.")
    return names[0] if names else ""
