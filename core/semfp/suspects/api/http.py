"""One HTTP exchange, bounded in size, with secrets struck from what comes back."""

import json
import re
import time
from collections.abc import Iterable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any

import httpx

MAX_RESPONSE_BYTES = 4_000_000
_ADVICE = {
    401: "Check the API key.",
    402: "The account is out of credit.",
    403: "Check that the API key may use this model.",
    404: "Check the address and the model's name.",
    405: "Check the address and the kind of service.",
    407: "The proxy wants a user name and password.",
}


@dataclass(frozen=True)
class Response:
    status: int
    text: str
    headers: httpx.Headers
    certificate: bytes = b""  # The server's, in DER.

    @cached_property
    def json(self) -> Any:
        """None if the body is not JSON."""
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return None

    @property
    def retry_after_s(self) -> float:
        with suppress(KeyError, ValueError):
            return float(self.headers["retry-after-ms"]) / 1000
        with suppress(KeyError, ValueError):
            return float(self.headers["retry-after"])
        with suppress(KeyError, ValueError):
            return parsedate_to_datetime(self.headers["retry-after"]).timestamp() - time.time()
        gemini = re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', self.text)
        return float(gemini[1]) if gemini else 0.0

    def explanation(self) -> str:
        advice = _ADVICE.get(self.status, "")
        if 300 <= self.status < 400:
            advice = "It redirects elsewhere: give the final address."
        elif self.status == 200:
            advice = "No reply was found in that. Check the address and the kind of service."
        said = " ".join(self.text[:300].split())
        return f"The service answered HTTP {self.status}: {said} {advice}".strip()


class Redactor:
    """Strikes secrets, and the parts of them that a service might echo, such as one cookie."""

    def __init__(self, secrets: Iterable[str]) -> None:
        whole = set(filter(None, secrets))
        parts = {part for each in whole for part in re.split(r"[;,\s=]", each)}
        real = set(filter(_is_no_mere_word, whole | parts))
        real |= {
            json.dumps(each)[1:-1].replace("/", slash) for each in real for slash in ("/", r"\/")
        }
        self._in_replies = sorted(real, key=len, reverse=True)
        self._in_errors = sorted(real | {each for each in whole if len(each) > 3}, key=len)[::-1]

    def __call__(self, text: str, *, is_error: bool) -> str:
        for secret in self._in_errors if is_error else self._in_replies:
            text = text.replace(secret, "[credential]")
        return text


def _is_no_mere_word(secret: str) -> bool:
    """Local servers take keys such as "none", and striking those would rewrite replies."""
    return len(secret) >= (24 if secret.isalpha() else 12)


async def fetch(client: httpx.AsyncClient, request: httpx.Request, redact: Redactor) -> Response:
    """Raises `httpx.HTTPError`. Limit the time of the whole call, so that a trickle ends too."""
    response, content, certificate = await fetch_bytes(client, request)
    text = redact(content.decode(errors="replace"), is_error=response.status_code != 200)
    return Response(response.status_code, text, response.headers, certificate)


async def fetch_bytes(
    client: httpx.AsyncClient, request: httpx.Request
) -> tuple[httpx.Response, bytes, bytes]:
    """The response, its content, and the server's certificate if it showed one."""
    content = bytearray()
    async with aclosing(await client.send(request, stream=True)) as response:
        tls = response.extensions["network_stream"].get_extra_info("ssl_object")
        certificate = (tls.getpeercert(True) if tls else None) or b""
        async for chunk in response.aiter_bytes():
            content += chunk
            if len(content) > MAX_RESPONSE_BYTES:
                raise httpx.ReadError(f"the response ran past {MAX_RESPONSE_BYTES:,} bytes")
    return response, bytes(content), certificate


def explain_silence(error: Exception, host: str) -> str:
    cause = str(error) or ("it timed out" if isinstance(error, TimeoutError) else "it hung up")
    advice = ""
    if "certificate" in cause.lower():
        advice = " Its certificate must be in the system's store."
    elif isinstance(error, httpx.ProxyError):
        advice = " The proxy refused."
    elif isinstance(error, httpx.ConnectError):
        advice = " Check the address, and any proxy."
    return f"No answer from {host}: {cause.rstrip('.')}.{advice}"
