"""The services that semfp can speak to, and making sense of an address as people paste it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import httpx

from semfp.errors import InputError
from semfp.suspects.api import answers
from semfp.suspects.api.template import PROMPT, RequestTemplate


@dataclass(frozen=True)
class Service:
    title: str
    route: str
    body: dict[str, Any]
    read: Callable[[Any], answers.Answer]
    base_path: str = "/v1"  # If the address has none.
    address: str = ""  # If there is only one.
    key_header: tuple[str, str] = ("authorization", "Bearer {{api_key}}")
    headers: dict[str, str] = field(default_factory=dict)
    models_route: str = "models"
    needs_model: bool = False

    def template(self, base: httpx.URL, model: str, has_key: bool) -> RequestTemplate:
        route = self.route.format(model=model.removeprefix("models/"))
        return RequestTemplate(
            url=str(base.copy_with(path=f"{base.path.rstrip('/')}/{route}", query=None)),
            query=dict(base.params),
            headers={**self.headers, **dict([self.key_header] if has_key else [])},
            body={"model": model, **self.body} if model and route == self.route else self.body,
        )


_MESSAGES = {"messages": [{"role": "user", "content": PROMPT}]}
_TEMPERATURE = {"temperature": "{{temperature}}"}
_SAMPLING = {**_TEMPERATURE, "seed": "{{seed}}"}
_CAP = {"max_tokens": "{{max_tokens}}"}
_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
# Fields that may be dropped if a service refuses them.
OPTIONAL_FIELDS = (
    *("temperature", "seed", "top_k", "top_p", "min_p", "repetition_penalty", "repeat_penalty"),
    *("chat_template_kwargs", "thinkingConfig", "think", "store"),
)

_CHAT = Service(
    "OpenAI-compatible chat", "chat/completions", _MESSAGES | _CAP | _SAMPLING, answers.openai_chat
)


def _chat_preset(title: str, **fields: object) -> Service:
    return replace(_CHAT, title=title, body=_CHAT.body | fields)


# Where a server would truncate or penalise by default, its preset asks for plain sampling.
SERVICES = {
    "openai": _CHAT,
    "openai-completions": Service(
        "OpenAI-compatible completions",
        "completions",
        {"prompt": PROMPT} | _CAP | _SAMPLING,
        answers.openai_completions,
    ),
    "openai-responses": Service(
        "OpenAI Responses",
        "responses",
        {"input": PROMPT, "max_output_tokens": "{{max_tokens}}", "store": False} | _TEMPERATURE,
        answers.openai_responses,
    ),
    "azure": replace(
        _CHAT, title="Azure OpenAI", base_path="/openai/v1", key_header=("api-key", "{{api_key}}")
    ),
    "anthropic": Service(
        "Anthropic",
        "messages",
        _MESSAGES | _CAP | _TEMPERATURE,
        answers.anthropic,
        address="https://api.anthropic.com",
        key_header=("x-api-key", "{{api_key}}"),
        headers={"anthropic-version": "2023-06-01"},
    ),
    "gemini": Service(
        "Gemini",
        "models/{model}:generateContent",
        {
            "contents": [{"role": "user", "parts": [{"text": PROMPT}]}],
            "generationConfig": {
                "maxOutputTokens": "{{max_tokens}}",
                "thinkingConfig": {"thinkingBudget": 0},
                **_SAMPLING,
            },
        },
        answers.gemini,
        base_path="/v1beta",
        address="https://generativelanguage.googleapis.com",
        key_header=("x-goog-api-key", "{{api_key}}"),
        needs_model=True,
    ),
    "ollama": Service(
        "Ollama",
        "chat",
        {
            **_MESSAGES,
            "stream": False,
            "think": False,
            "options": {
                "num_predict": "{{max_tokens}}",
                **{"top_k": 0, "top_p": 1, "repeat_penalty": 1},
                **_SAMPLING,
            },
        },
        answers.ollama,
        base_path="/api",
        models_route="tags",
    ),
    "openrouter": replace(
        _CHAT, title="OpenRouter", base_path="/api/v1", address="https://openrouter.ai"
    ),
    "vllm": _chat_preset("vLLM", top_k=-1, top_p=1, repetition_penalty=1, **_NO_THINKING),
    "tgi": _chat_preset("Text Generation Inference"),  # It refuses top_p = 1, and needs nothing.
    "llama-server": _chat_preset("llama-server", top_k=0, top_p=1, min_p=0, **_NO_THINKING),
}
_TELLTALES = {
    "azure": r"\.azure\.com/|/openai/deployments/",
    "anthropic": r"//api\.anthropic\.com/|/v1/messages/$",
    "gemini": r"//generativelanguage\.googleapis\.com/(?!.*openai)|:generatecontent/$",
    "ollama": r":11434/(?!v1)",
    "openrouter": r"//openrouter\.ai/",
    "openai-responses": r"/responses/$",
}
_ENDPOINT = re.compile(
    r"(/chat/completions|/completions|/responses|/messages|/models(/(?P<model>[^/:]+):\w+)?"
    r"|(?<=/api)/(chat|generate|tags))?/*$"
)


def service_named(name: str) -> Service:
    if name not in SERVICES:
        raise InputError(f"There is no service {name!r}. Choose from: {', '.join(SERVICES)}.")
    return SERVICES[name]


def parse_url(typed: str) -> httpx.URL:
    try:
        url = httpx.URL(typed.strip())
    except httpx.InvalidURL:
        raise InputError("The API address is not a valid URL.") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError("The API address must start with https:// or http://.")
    if url.userinfo:
        raise InputError(
            "The API address holds a password, which would be written into the report. "
            "Remove it, and give any credential as the API key."
        )
    return url.copy_with(fragment=None)


def guess_service(url: httpx.URL) -> str:
    spelled = f"//{url.netloc.decode()}{url.path.rstrip('/')}/".lower()
    return next((name for name, sign in _TELLTALES.items() if re.search(sign, spelled)), "openai")


def base_and_model(url: httpx.URL, service: Service) -> tuple[httpx.URL, str]:
    """From a host, a base URL or a whole endpoint, which may name the model."""
    if set(url.params) - {"api-version"}:
        raise InputError(
            "The API address holds a query, which would be written into the report. "
            "Remove it, and give any credential as the API key."
        )
    endpoint = _ENDPOINT.search(url.path)
    assert endpoint
    path = re.sub(r"(/v1)+$", "/v1", url.path[: endpoint.start()])
    if service.base_path.startswith(f"{path}/") or path == "/v1":
        path = service.base_path
    deployment = re.search("/deployments/([^/]+)", path)
    return url.copy_with(path=path), endpoint["model"] or (deployment[1] if deployment else "")
