import threading
import time
from itertools import count

import pytest

from semfp.control import Cancelled, Control
from semfp.errors import InputError, SuspectError
from semfp.suspects import http
from semfp.suspects.interface import Query, Reply
from semfp.suspects.openai_api import OpenAiApi
from semfp.watermark.profile import RequestSettings
from support.llama_server import serving
from support.programs import require
from support.suspects import audit_of, completion, fake_api, is_trial

SETTINGS = RequestSettings(max_tokens=30, temperature_percent=70)
CREDENTIAL = "test-credential-0123456789"


@pytest.fixture(autouse=True)
def brief_waits(monkeypatch):
    monkeypatch.setattr(http, "FIRST_BACKOFF_S", 0.001)


def ask(url, queries=1, credential=None, control=None):
    api, control = OpenAiApi(url, None, credential), control or Control()
    api.describe(control)
    asked = [Query(number, f"Question {number}", number) for number in range(1, queries + 1)]
    return [each for each in api.answer(asked, SETTINGS, control) if isinstance(each, Reply)]


def after_trial(*response):
    return lambda body: completion("Hello") if is_trial(body) else response


def test_a_marked_file_is_detected_behind_llama_server(workspace, world):
    require("llama-server")
    with serving(world.files["north"], "--api-key", CREDENTIAL) as url:
        with pytest.raises(SuspectError, match="Check the API key"):
            audit_of(workspace, OpenAiApi(url, None, "wrong"))
        standing = audit_of(workspace, OpenAiApi(url, None, CREDENTIAL), until="verdict")
    assert standing.verdict == "detected"


@pytest.mark.parametrize(
    "ending", ["", "/", "/v1/", "/v1/v1", "/v1/chat/completions", "/v1/completions"]
)
def test_the_address_may_be_pasted_in_any_form(ending):
    with fake_api(lambda _: completion("Oui")) as (url, requests):
        assert ask(f" {url.removesuffix('/v1')}{ending}\n")[0].text == "Oui"
    assert {path for path, _, _ in requests} == {"/v1/chat/completions"}


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("127.0.0.1:1/v1", "must start with"),
        ("http://me:secret@127.0.0.1:1/v1", "password"),
        ("http://127.0.0.1:1/v1?key=secret", "query"),
    ],
)
def test_a_bad_address_is_explained_without_its_secret(url, cause):
    with pytest.raises(InputError, match=cause) as raised:
        OpenAiApi(url)
    assert "secret" not in str(raised.value)


def test_a_credential_is_trimmed_sent_and_never_kept():
    with fake_api(lambda _: completion(f"Your key is {CREDENTIAL}")) as (url, requests):
        (reply,) = ask(url, credential=f" {CREDENTIAL}\n")
        with pytest.raises(InputError, match="'…' at position 5"):
            ask(url, credential="test…6789")
    assert requests[0][1]["Authorization"] == f"Bearer {CREDENTIAL}"
    assert CREDENTIAL not in reply.stored()


def test_a_redirect_is_not_followed():
    with fake_api(lambda _: completion("Oui")) as (elsewhere, requests):
        redirect = (307, {}, [("Location", f"{elsewhere}/chat/completions")])
        with fake_api(lambda _: redirect) as (url, _), pytest.raises(SuspectError, match="final"):
            ask(url, credential=CREDENTIAL)
    assert requests == []


def test_several_models_need_a_choice():
    with fake_api(None, ["one", "two"]) as (url, _), pytest.raises(InputError, match="one, two"):
        ask(url)


def test_settings_that_the_service_refuses_are_adapted():
    def fussy(body):
        if "max_tokens" in body:
            return 400, {"error": "Use 'max_completion_tokens' instead."}
        return (400, {"error": "Unknown field: seed"}) if "seed" in body else completion("Oui")

    with fake_api(fussy) as (url, requests):
        assert ask(url)[0].text == "Oui"
    assert requests[-1][2]["max_completion_tokens"] == 30


@pytest.mark.parametrize("fault", [(500, {}), (429, {}), (200, {"choices": []}), (200, "<html>")])
def test_a_passing_fault_is_retried(fault):
    calls = count()
    with fake_api(lambda _: fault if next(calls) in (1, 2) else completion("Oui")) as (url, _):
        assert [reply.text for reply in ask(url, 5)] == ["Oui"] * 5


def test_a_few_rejected_prompts_are_counted():
    def picky(body):
        return (400, {"error": "filtered"}) if body["seed"] % 33 == 1 else completion("Oui")

    with fake_api(picky) as (url, _):
        replies = ask(url, 99)
    assert sorted(reply.number for reply in replies if reply.ending == "rejected") == [1, 34, 67]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        ((400, {"error": "no French here"}), "in a row.*no French here"),
        ((429, {"error": {"code": "insufficient_quota"}}), "quota is used up"),
        ((429, {}, [("Retry-After", "86400")]), "1,440 minutes"),
        ((200, {"choices": []}), "not a chat completion"),
        (completion("x" * 2_000_000), "ran past"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lasting_fault_stops_early_with_its_cause(response, cause):
    with (
        fake_api(after_trial(*response)) as (url, requests),
        pytest.raises(SuspectError, match=cause),
    ):
        ask(url, 1000)
    assert len(requests) < 100


def test_cancel_does_not_wait_for_the_service():
    control = Control()
    with fake_api(after_trial(429, {}, [("Retry-After", "100")])) as (url, _):
        threading.Timer(0.3, control.cancel).start()
        started = time.monotonic()
        with pytest.raises(Cancelled):
            ask(url, control=control)
    assert time.monotonic() - started < 20


def test_a_reply_that_is_not_valid_unicode_can_be_stored():
    with fake_api(lambda _: completion("half \ud83d")) as (url, _):
        (reply,) = ask(url)
    assert Reply.parse(reply.stored()).text == "half \ufffd"
