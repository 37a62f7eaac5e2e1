"""Each wire format, against a server that holds the client to that service's contract."""

import json

import pytest

from semfp.control import Control
from semfp.errors import SuspectError
from semfp.suspects.api.connection import Connection
from semfp.suspects.api.curl import template_from_curl
from semfp.suspects.api.suspect import Api
from support.fake_api import completion, fake_api
from support.llama_server import serving
from support.programs import require
from support.suspects import api, ask, audit_of

KEY = "test-credential-0123456789"
BEARER = {"Authorization": f"Bearer {KEY}"}
CHAT = {"messages": [{"role": "user", "content": "Question 1 ?"}], "max_tokens": 30}
SAMPLING = {"temperature": 0.7, "seed": 1}
PARTS = [
    {"type": "thinking", "thinking": "Hmm"},
    *({"type": "text", "text": t} for t in ("O", "ui")),
]
CHAT_ANSWER = completion(PARTS, "length", usage={"total_tokens": 42})[1]

# The path, headers and body that must be sent, and a cut-off answer "Oui" that costs 42 tokens.
CONTRACTS = {
    "openai": ("/v1/chat/completions", BEARER, {"model": "m"} | CHAT | SAMPLING, CHAT_ANSWER),
    "openai-completions": (
        "/v1/completions",
        BEARER,
        {"model": "m", "prompt": "Question 1 ?", "max_tokens": 30} | SAMPLING,
        {"choices": [{"text": "Oui", "finish_reason": "length"}], "usage": {"total_tokens": 42}},
    ),
    "openai-responses": (
        "/v1/responses",
        BEARER,
        {"model": "m", "input": "Question 1 ?", "max_output_tokens": 4030}
        | {"store": False, "temperature": 0.7},
        {
            "status": "incomplete",
            "incomplete_details": {"reason": "max_output_tokens"},
            "output": [
                {"type": "reasoning", "summary": []},
                {"type": "message", "content": [{"type": "output_text", "text": "Oui"}]},
            ],
            "usage": {"total_tokens": 42},
        },
    ),
    "azure": (
        "/openai/v1/chat/completions",
        {"api-key": KEY},
        {"model": "m"} | CHAT | SAMPLING,
        CHAT_ANSWER,
    ),
    "anthropic": (
        "/v1/messages",
        {"x-api-key": KEY, "anthropic-version": "2023-06-01"},
        {"model": "m", "temperature": 0.7} | CHAT,
        {
            "content": PARTS[1:],
            "stop_reason": "max_tokens",
            "usage": {"input_tokens": 40, "output_tokens": 2},
        },
    ),
    "gemini": (
        "/v1beta/models/m:generateContent",
        {"x-goog-api-key": KEY},
        {
            "contents": [{"role": "user", "parts": [{"text": "Question 1 ?"}]}],
            "generationConfig": {"maxOutputTokens": 4030, "thinkingConfig": {"thinkingBudget": 0}}
            | SAMPLING,
        },
        {
            "candidates": [
                {
                    "content": {"parts": [{"text": "Hmm", "thought": True}, {"text": "Oui"}]},
                    "finishReason": "MAX_TOKENS",
                }
            ],
            "usageMetadata": {"totalTokenCount": 42},
        },
    ),
    "ollama": (
        "/api/chat",
        BEARER,
        {"model": "m", "messages": CHAT["messages"], "stream": False, "think": False}
        | {"options": {"num_predict": 30, "top_k": 0, "top_p": 1, "repeat_penalty": 1} | SAMPLING},
        {
            "message": {"content": "Oui"},
            "done_reason": "length",
            "prompt_eval_count": 40,
            "eval_count": 2,
        },
    ),
    "openrouter": (
        "/api/v1/chat/completions",
        BEARER,
        {"model": "m"} | CHAT | SAMPLING,
        CHAT_ANSWER,
    ),
    "tgi": ("/v1/chat/completions", BEARER, {"model": "m"} | CHAT | SAMPLING, CHAT_ANSWER),
    "vllm": (
        "/v1/chat/completions",
        BEARER,
        {"model": "m", "top_k": -1, "top_p": 1, "repetition_penalty": 1}
        | {"chat_template_kwargs": {"enable_thinking": False}}
        | CHAT
        | SAMPLING,
        CHAT_ANSWER,
    ),
}


@pytest.mark.parametrize("service", CONTRACTS)
def test_requests_and_replies_follow_the_contract(service):
    path, headers, body, answer = CONTRACTS[service]
    with fake_api(lambda r: (200, answer) if r.path == path else (404, {}), ["m"]) as (
        url,
        requests,
    ):
        (reply,) = ask(api(url.removesuffix("/v1"), KEY, service=service))
    assert (reply.text, reply.ending, reply.billed_tokens) == ("Oui", "length", 42)
    assert json.loads(reply.raw) == answer
    assert requests[-1].body == body
    assert {name: requests[-1].headers[name] for name in headers} == headers


@pytest.mark.parametrize(
    ("service", "answer"),
    [
        ("openai", {"choices": [{"message": {"content": None, "refusal": "No."}}]}),
        ("anthropic", {"content": [], "stop_reason": "refusal"}),
        ("gemini", {"promptFeedback": {"blockReason": "SAFETY"}}),
        ("gemini", {"candidates": [{"finishReason": "RECITATION"}]}),
        (
            "openai-responses",
            {
                "status": "completed",
                "output": [{"type": "message", "content": [{"type": "refusal"}]}],
            },
        ),
    ],
)
def test_a_refusal_is_recorded_as_one(service, answer):
    with fake_api(lambda _: (200, answer)) as (url, _):
        (reply,) = ask(api(url, service=service))
    assert (reply.text, reply.ending) == ("", "filtered")


@pytest.mark.parametrize(
    ("typed", "service", "base", "model"),
    [
        ("https://api.anthropic.com", "anthropic", "/v1", ""),
        ("https://openrouter.ai/api/v1/chat/completions", "openrouter", "/api/v1", ""),
        ("https://host.example/v1/responses", "openai-responses", "/v1", ""),
        ("https://host.example/v1beta/models/g-2:generateContent", "gemini", "/v1beta", "g-2"),
        ("http://host.example:11434/api/chat", "ollama", "/api", ""),
        ("http://host.example:11434/v1", "openai", "/v1", ""),
        ("https://host.example/team/v1/chat/completions", "openai", "/team/v1", ""),
        (
            "https://host.example/openai/deployments/d/chat/completions?api-version=1",
            "azure",
            "/openai/deployments/d?api-version=1",
            "d",
        ),
    ],
)
def test_an_address_says_which_service_it_is(typed, service, base, model):
    connection = Connection.to_service(typed)  # This sends nothing.
    assert (connection.service, connection.model) == (service, model)
    assert connection.url.split(connection.host)[1] == base


def test_an_azure_deployment_keeps_its_version():
    with fake_api(lambda _: completion("Oui")) as (url, requests):
        ask(api(url.replace("/v1", "/openai/deployments/d?api-version=2024-10-21"), KEY))
    assert requests[-1].path == "/openai/deployments/d/chat/completions?api-version=2024-10-21"


def test_openrouter_can_be_held_to_one_provider():
    with fake_api(lambda _: completion("Oui")) as (url, requests):
        ask(api(url, service="openrouter", provider="p"))
    pinned = {"only": ["p"], "allow_fallbacks": False, "require_parameters": True}
    assert requests[-1].body["provider"] == pinned


@pytest.mark.parametrize(
    ("asked", "spoken", "refusal"),
    [
        ("openai", "openai-completions", (400, {"error": "no chat template is set"})),
        ("openai-completions", "openai", (404, {"error": "This is a chat model"})),
    ],
)
def test_the_trial_finds_the_right_route(asked, spoken, refusal):
    path, _, _, answer = CONTRACTS[spoken]
    with fake_api(lambda request: (200, answer) if request.path == path else refusal) as (url, _):
        assert ask(api(url, service=asked))[0].text == "Oui"


def test_an_echoed_prompt_is_stored_but_not_scored(workspace, world):
    marked = max(world.replies["north"], key=len).strip()

    def echo(request):
        return 200, {"choices": [{"text": request.body["prompt"]}]}

    with fake_api(echo) as (url, _):
        standing = audit_of(workspace, api(url, service="openai-completions"), prompts=[marked])
    assert standing.leading.score.scored_pairs == 0


@pytest.fixture(scope="module")
def llama_server(world):
    require("llama-server")
    with serving(world.files["north"], "--api-key", KEY) as url:
        yield url


@pytest.mark.parametrize("service", ["openai", "llama-server", "openai-responses", "anthropic"])
def test_a_marked_file_is_detected_behind_llama_server(workspace, llama_server, service):
    suspect = api(llama_server, KEY, service=service)
    assert audit_of(workspace, suspect, until="verdict").verdict == "detected"


def test_llama_servers_completions(llama_server):
    replies = ask(api(llama_server, KEY, service="openai-completions"), 8)
    assert any(reply.text and reply.billed_tokens for reply in replies)
    with pytest.raises(SuspectError, match="Check the API key"):
        ask(api(llama_server, "wrong"))


def test_llama_servers_stream_is_read_from_a_curl_command(workspace, llama_server):
    body = {"messages": [{"role": "user", "content": "Salut"}], "stream": True, "max_tokens": 200}
    template, secrets = template_from_curl(
        f"curl {llama_server}/chat/completions -H 'Authorization: Bearer {KEY}' "
        f"--json '{json.dumps(body)}'"
    )
    suspect = Api(Connection.to_endpoint(template), secrets=secrets)
    assert suspect.describe(Control()).details["Reply found at"] == "choices.0.delta.content"
    assert audit_of(workspace, suspect, until="verdict").verdict == "detected"
