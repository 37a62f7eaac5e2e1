"""From a browser's "Copy as cURL" line to a request template, with its secrets taken out."""

import base64
import json
import re
import shlex
from typing import Any
from urllib.parse import parse_qsl

from semfp.errors import InputError
from semfp.suspects.api.services import parse_url
from semfp.suspects.api.template import (
    PLACEHOLDER,
    PROMPT,
    Location,
    RequestTemplate,
    leaves,
    map_leaves,
)

MAX_CHARACTERS = 200_000
MAX_DEPTH = 50
_OPTIONS = {
    **dict.fromkeys(("-H", "--header"), "header"),
    **dict.fromkeys(("-d", "--data", "--data-raw", "--data-binary", "--json"), "body"),
    **dict.fromkeys(("-X", "--request"), "method"),
    **dict.fromkeys(("-b", "--cookie"), "cookie"),
    **dict.fromkeys(("-A", "--user-agent"), "user-agent"),
    **dict.fromkeys(("-e", "--referer"), "referer"),
    **dict.fromkeys(("-u", "--user"), "user"),
    "--url": "url",
}
_IGNORED = re.compile(r"-[sSNLivkg]+|--(compressed|silent|no-buffer|location|insecure|globoff)")
_RECOMPUTED_HEADERS = {"host", "content-length", "accept-encoding", "connection", "te"}
# Any other header might be a credential, and is kept as one.
_HARMLESS_HEADER = re.compile(
    r"accept(-language)?|content-type|user-agent|origin|priority|cache-control|pragma|dnt|sec-.*"
)
_SECRET_FIELD = re.compile(r"key|token$|secret|auth|session|passw|^sig|csrf|xsrf|jwt|^code$", re.I)
_PROMPT_FIELD = re.compile(r"content|message|msg|prompt|query|text|inputs?|question|q|parts", re.I)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_FRESH_FIELD = re.compile(r"(conversation|chat|thread|message|request)_?(uu)?id", re.IGNORECASE)


def template_from_curl(command: str) -> tuple[RequestTemplate, dict[str, str]]:
    """The command is only read, never run. Returns the template, and its secrets by placeholder."""
    found = _options(command)
    url = parse_url(found["url"][-1] if found["url"] else "")
    body, encoding = _body("&".join(found["body"]))
    request: Any = {"query": dict(url.params), "body": body, "headers": _headers(found)}
    if any(len(location) > MAX_DEPTH for location, _ in leaves(request)):
        raise InputError(f"The request's body is nested more than {MAX_DEPTH} deep.")
    typed_at = _prompt_location(request)
    secrets = {}

    def generalise(location: Location, leaf: Any) -> Any:
        name = str(location[-1])
        if location == typed_at:
            return PROMPT
        if not isinstance(leaf, str) or not leaf or PLACEHOLDER.search(leaf):
            return leaf
        if _FRESH_FIELD.fullmatch(name) and _UUID.fullmatch(leaf):
            return "{{uuid}}"  # Or every prompt would continue one conversation.
        is_header = location[0] == "headers"
        if not _HARMLESS_HEADER.fullmatch(name) if is_header else _SECRET_FIELD.search(name):
            placeholder = "secret:" + re.sub(r"[^\w.\-]", "_", ".".join(map(str, location)))
            secrets[placeholder] = leaf
            return f"{{{{{placeholder}}}}}"
        return leaf

    template = RequestTemplate.checked(
        method=(found["method"] or ["GET" if body is None else "POST"])[-1].upper(),
        url=str(url.copy_with(query=None)),
        encoding=encoding,
        **map_leaves(request, generalise),
    )
    return template, secrets


def _options(command: str) -> dict[str, list[str]]:
    words = iter(_words(command))
    if next(words, "").lower() not in ("curl", "curl.exe"):
        raise InputError("That is not a cURL command: it must start with “curl”.")
    found: dict[str, list[str]] = {name: [] for name in _OPTIONS.values()}
    for word in words:
        if word in _OPTIONS:
            found[_OPTIONS[word]].append(next(words, ""))
        elif word.startswith("-X"):
            found["method"].append(word[2:])
        elif not word.startswith("-"):
            found["url"].append(word)
        elif not _IGNORED.fullmatch(word):
            name = word.split("=")[0] if word.startswith("--") else word[:2]  # Not its value.
            raise InputError(f"semfp does not understand cURL's option {name}. Remove it.")
    return found


def _words(command: str) -> list[str]:
    """Browsers write for bash, with $'…' around unusual text, or for Windows' cmd."""
    if len(command) > MAX_CHARACTERS:
        raise InputError(f"The cURL command is longer than {MAX_CHARACTERS:,} characters.")
    command = command.strip().replace("\r\n", "\n")
    if '^"' in command or " ^\n" in command:
        command = re.sub(r"\^(.)", r"\1", command, flags=re.DOTALL)

    def requote(match: re.Match[str]) -> str:
        if match[1] is None:
            return " " if match[0] == "\\\n" else match[0]
        return shlex.quote(match[1].encode("latin-1", "backslashreplace").decode("unicode_escape"))

    quoted = r"""\$'((?:[^'\\]|\\.)*)'|'[^']*'|"(?:[^"\\]|\\.)*"|\\."""
    try:
        return shlex.split(re.sub(quoted, requote, command, flags=re.DOTALL))
    except ValueError:
        raise InputError("The cURL command is cut short: a quotation is not closed.") from None


def _headers(found: dict[str, list[str]]) -> dict[str, str]:
    headers = {name: found[name][-1] for name in ("cookie", "user-agent", "referer") if found[name]}
    if found["user"]:
        headers["authorization"] = f"Basic {base64.b64encode(found['user'][-1].encode()).decode()}"
    for line in found["header"]:
        name, _, value = line.partition(":")
        headers[name.strip().lower().rstrip(";")] = value.strip()
    for name, value in headers.items():
        if not re.fullmatch(r"[\w\-.]+:[ -~]*", f"{name}:{value}", re.ASCII):
            raise InputError(
                f"The header {name[:40]!r} holds a character that cannot be sent. If it was "
                "shortened for display, copy the command again in full."
            )
    return {name: value for name, value in headers.items() if name not in _RECOMPUTED_HEADERS}


def _body(text: str) -> tuple[Any, str]:
    try:
        if not text or text.lstrip().startswith(("{", "[")):
            return json.loads(text or "null"), "json"
        return dict(parse_qsl(text, keep_blank_values=True, strict_parsing=True)), "form"
    except (ValueError, RecursionError):
        raise InputError("The request's body is neither JSON nor a form.") from None


def _prompt_location(request: Any) -> Location | None:
    """Where the message that the user typed stands, unless they have marked it themselves."""
    texts = {
        at: leaf for at, leaf in leaves(request) if isinstance(leaf, str) and at[0] != "headers"
    }
    if any(PROMPT in text for text in texts.values()):
        return None
    candidates = [
        location
        for location, text in texts.items()
        if text
        and _PROMPT_FIELD.fullmatch([step for step in location if isinstance(step, str)][-1])
    ]
    # In a list of messages, the last is the user's.
    if len({tuple(step for step in each if isinstance(step, str)) for each in candidates}) != 1:
        raise InputError(
            f"semfp cannot tell which part of the request is the message that you typed. "
            f"Replace that message with {PROMPT}."
        )
    return candidates[-1]
