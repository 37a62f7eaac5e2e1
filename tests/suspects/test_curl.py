"""A company's own endpoint."""

from urllib.parse import parse_qs, urlsplit

import pytest

from semfp.audit.runner import resume
from semfp.errors import InputError, SuspectError
from semfp.events import run
from semfp.suspects.api.connection import Connection
from semfp.suspects.api.credentials import Credentials
from semfp.suspects.api.curl import template_from_curl
from semfp.suspects.api.suspect import Api
from support.fake_api import fake_api
from support.suspects import ask, audit_of

CONVERSATION = "123e4567-e89b-12d3-a456-426614174000"
BASH = f"""curl 'URL/ask?lang=fr&access_token=secret-in-the-query' \\
  -H 'accept: */*' -H 'X-Custom: secret-in-a-header' -H 'Content-Length: 9' \\
  -b 'sid=secret-in-a-cookie; theme=dark' \\
  --data-raw $'{{"message":"l\\'\\u00e9t\\u00e9 \\\\"x\\\\"","conversationId":"{CONVERSATION}",\
"n":1,"csrf":"secret-in-the-body"}}' \\
  --compressed"""
CMD = f"""curl ^"URL/ask?lang=fr^&access_token=secret-in-the-query^" ^\r
  -H ^"accept: */*^" -H ^"X-Custom: secret-in-a-header^" ^\r
  -b ^"sid=secret-in-a-cookie; theme=dark^" ^\r
  --data-raw ^"^{{^\\^"message^\\^":^\\^"l'été^\\^",\
^\\^"conversationId^\\^":^\\^"{CONVERSATION}^\\^",\
^\\^"n^\\^":1,^\\^"csrf^\\^":^\\^"secret-in-the-body^\\^"^}}^\""""
SIMPLE = """curl URL/ask -d '{"q": "Salut"}'"""
STREAM = [("Content-Type", "text/event-stream")]


def endpoint(command, url, reply_path="", **keeping):
    template, secrets = template_from_curl(command.replace("URL", url))
    return Api(Connection.to_endpoint(template, reply_path), secrets=secrets, **keeping)


def events(*data):
    return "".join(f": ping\r\nevent: x\r\ndata: {each}\r\n\r\n" for each in data).encode()


@pytest.mark.parametrize("command", [BASH, CMD], ids=["bash", "cmd"])
def test_the_request_is_repeated_with_each_prompt_as_text(command):
    prompt = 'Dis "}, {{secret:headers.cookie}} \\ $(date) &x=1\n'
    with fake_api(lambda _: (200, {"answer": "Oui"})) as (url, requests):
        ask(endpoint(command, url), prompts=[prompt])
    trial, request = requests
    assert request.path == "/v1/ask?lang=fr&access_token=secret-in-the-query"
    assert request.headers["Cookie"] == "sid=secret-in-a-cookie; theme=dark"
    assert request.headers["X-Custom"] == "secret-in-a-header"
    conversation = request.body["conversationId"]
    assert conversation not in (CONVERSATION, trial.body["conversationId"])
    assert request.body == {
        "message": prompt,
        "conversationId": conversation,
        "n": 1,
        "csrf": "secret-in-the-body",
    }


def test_secrets_stay_out_of_the_workspace_yet_the_audit_resumes(workspace):
    def echo(request):
        return 200, {"answer": "Oui", "debug": f"{request.path} {request.headers} {request.body}"}

    with fake_api(echo) as (url, requests):
        suspect = endpoint(BASH, url, credentials=Credentials(workspace))
        audit_id = audit_of(workspace, suspect, max_queries=2).plan.id
        assert run(resume(workspace, audit_id, max_queries=4)).queries == 4
        assert "secret-in-a-cookie" in requests[-1].headers["Cookie"]
        Credentials(workspace).forget(url)
        with pytest.raises(InputError, match="needs a credential"):
            run(resume(workspace, audit_id, max_queries=5))
    files = [path for path in workspace.home.iterdir() if path.is_file()]
    assert not any(b"secret-in-" in path.read_bytes() for path in files)


@pytest.mark.parametrize("command", ["curl 'URL/ask?q=Salut'", "curl URL/ask -d 'q=Salut&n=1'"])
def test_a_prompt_may_go_in_a_query_or_a_form(command):
    with fake_api(lambda _: (200, b"Oui")) as (url, requests):
        ask(endpoint(command, url), prompts=["Où & quand=?"])
    sent = requests[-1].content.decode() or urlsplit(requests[-1].path).query
    assert parse_qs(sent)["q"] == ["Où & quand=?"]


@pytest.mark.parametrize(
    "response",
    [
        (b"Oui, bien.",),
        (
            {
                "id": "a much longer identifier",
                "echo": "Say hello.",
                "data": [{"text": "Oui, bien."}],
            },
        ),
        (events('{"delta": "Oui,"}', '{"delta": " bien."}', '{"usage": 2}', "[DONE]"), STREAM),
        (events('{"text": "Oui,"}', '{"text": "Oui, bien."}', '{"text": "Oui, bien."}'), STREAM),
        (events("Oui,", " bien."), STREAM),
        (b'{"token": "Oui,"}\n{"token": " bien."}\n{"token": "Oui, bien.", "done": true}\n',),
    ],
    ids=["plain", "json", "deltas", "growing", "bare events", "json lines"],
)
def test_the_reply_is_found_whether_plain_or_streamed(response):
    with fake_api(lambda _: (200, *response)) as (url, _):
        assert ask(endpoint(SIMPLE, url))[0].text == "Oui, bien."


def test_a_path_may_be_given():
    body = {"answer": "Not this", "blocks": [{"v": "Oui,"}, {"v": " bien."}]}
    with fake_api(lambda _: (200, body)) as (url, _):
        assert ask(endpoint(SIMPLE, url, "$.blocks[*].v"))[0].text == "Oui, bien."


@pytest.mark.parametrize(
    "response",
    [
        (events('{"delta": "Oui"}', '{"error": "overloaded"}'), STREAM),
        (b"<!DOCTYPE html><p>Please log in", [("Content-Type", "text/html")]),
        (b'{"answer": "Ou',),
    ],
)
def test_a_failure_with_status_200_is_not_a_reply(response):
    with (
        fake_api(lambda _: (200, *response)) as (url, _),
        pytest.raises(SuspectError, match="No reply"),
    ):
        ask(endpoint(SIMPLE, url))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("wget URL", "not a cURL command"),
        ("curl 'URL", "not closed"),
        ("curl URL -d @/etc/hostname", "neither JSON nor a form"),
        ("curl URL -o out.txt", "option -o"),
        ("curl URL -d 'q=a' -H 'Cookie: abc…'", "shortened"),
        ("""curl URL -d '{"text": "a", "prompt": "b"}'""", "Replace that message"),
        (f"curl URL -d '{'[' * 99}1{']' * 99}'", "nested"),
        ("curl " + "x" * 300_000, "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_command_is_explained(command, cause):
    with pytest.raises(InputError, match=cause):
        endpoint(command, "http://127.0.0.1:1")
