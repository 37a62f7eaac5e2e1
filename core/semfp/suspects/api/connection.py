"""Everything needed to reach an API again, apart from its secrets."""

from typing import Annotated, Self

import httpx
from pydantic import Field

from semfp.errors import InputError
from semfp.records import OutsideText, Record
from semfp.suspects.api.services import base_and_model, guess_service, parse_url, service_named
from semfp.suspects.api.template import RequestTemplate

DEFAULT_CONCURRENCY = 32


class Pace(Record):
    most_at_once: Annotated[int, Field(ge=1, le=256)] = DEFAULT_CONCURRENCY
    # If set, requests go one at a time, with random gaps of this mean length.
    mean_gap_s: Annotated[float, Field(ge=0, le=86_400)] = 0.0


class Connection(Record):
    url: str
    service: str = ""  # A name in `SERVICES`, unless there is a template.
    model: OutsideText = ""
    provider: OutsideText = ""  # The one provider that OpenRouter may use.
    template: RequestTemplate | None = None
    reply_path: OutsideText = ""
    pace: Pace = Field(default_factory=Pace)

    @classmethod
    def to_service(
        cls,
        address: str,
        service: str = "",
        model: str = "",
        provider: str = "",
        pace: Pace | None = None,
    ) -> Self:
        """With no `service`, the address decides; by default it is OpenAI-compatible chat."""
        service = service.strip().lower()
        url = parse_url(address.strip() or (service_named(service).address if service else ""))
        service = service or guess_service(url)
        if provider.strip() and service != "openrouter":
            raise InputError("Only OpenRouter takes a provider.")
        base, named_model = base_and_model(url, service_named(service))
        return cls(
            url=str(base),
            service=service,
            model=model.strip() or named_model,
            provider=provider.strip(),
            pace=pace or Pace(),
        )

    @classmethod
    def to_endpoint(
        cls, template: RequestTemplate, reply_path: str = "", pace: Pace | None = None
    ) -> Self:
        """With no `reply_path`, the trial finds one."""
        return cls(
            url=template.url, template=template, reply_path=reply_path.strip(), pace=pace or Pace()
        )

    @property
    def host(self) -> str:
        return httpx.URL(self.url).netloc.decode()

    @property
    def identity(self) -> str:
        """The same whichever wire format is spoken."""
        name = httpx.URL(self.url).path.strip("/") if self.template else self.model.casefold()
        return f"api:{self.host.replace('localhost', '127.0.0.1')}/{name}"
