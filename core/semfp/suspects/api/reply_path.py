"""Finding the reply in whatever a company's own endpoint sends back, plain or streamed."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from semfp.suspects.api.answers import Answer
from semfp.suspects.api.http import Response
from semfp.suspects.api.template import leaves

WHOLE = "."  # The body, or each event of a stream, is the text itself.
_LIKELY = re.compile("answer|reply|response|content|text|message|output|completion|delta|token")
_UNLIKELY = re.compile("reason|think|thought|error|prompt|source|citation|title|role|type|id$")


def read(response: Response, path: str) -> Answer:
    """`path` is like `choices.0.delta.content`, with `*` for every item of a list."""
    documents = _documents(response)
    if any(isinstance(each, dict) and each.get("error") for each in documents):
        raise ValueError("it reports an error")
    steps = re.findall(r"[^$.\[\]\s]+", path)
    pieces = [piece for document in documents for piece in _follow(document, steps)]
    if not pieces:
        raise LookupError(path)
    return Answer(_joined(pieces))


def guess(response: Response, prompt: str) -> str:
    """The path whose text looks most like a reply to `prompt`."""
    found = defaultdict(list)
    for document in _documents(response):
        for location, leaf in leaves(document):
            if isinstance(leaf, str) and leaf.strip() != prompt:
                found[".".join(map(str, location)) or WHOLE].append(leaf)

    def promise(path: str) -> tuple[bool, bool, bool, int]:
        name, text = path.lower(), _joined(found[path])
        return not _UNLIKELY.search(name), bool(_LIKELY.search(name)), " " in text, len(text)

    return max(found, key=promise)


def _documents(response: Response) -> list[Any]:
    if response.json is not None:
        return [response.json]
    text = response.text.replace("\r\n", "\n")
    kind = response.headers.get("content-type", "")
    if "event-stream" in kind or text.lstrip().startswith(("data:", "event:")):
        events = (re.findall(r"^data: ?(.*)", block, re.MULTILINE) for block in text.split("\n\n"))
        data = ["\n".join(lines) for lines in events if lines and lines != ["[DONE]"]]
        return [json.loads(each) if each.startswith(('{"', '"')) else each for each in data]
    if "json" in kind or text.lstrip().startswith('{"'):
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    if "html" in kind and re.match(r"\s*<(!doctype|html)", text, re.IGNORECASE):
        raise ValueError("a web page")  # Such as one that asks for a login.
    return [response.text]


def _follow(tree: Any, steps: list[str]) -> Iterator[str]:
    if not steps:
        if isinstance(tree, str):
            yield tree
    elif isinstance(tree, dict):
        yield from _follow(tree.get(steps[0]), steps[1:])
    elif isinstance(tree, list):
        for index, item in enumerate(tree):
            if steps[0] in ("*", str(index), str(index - len(tree))):
                yield from _follow(item, steps[1:])


def _joined(pieces: list[str]) -> str:
    """A stream sends what is new or all the text so far, and may end by repeating the whole."""
    pieces = list(filter(None, pieces))
    if len(pieces) > 1:
        grows = all(later.startswith(earlier) for earlier, later in pairwise(pieces))
        if grows or "".join(pieces[:-1]) == pieces[-1]:
            return pieces[-1]
    return "".join(pieces)
