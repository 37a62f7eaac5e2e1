"""A request with {{placeholders}}. Every kind of service is asked through one of these."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, Self

import httpx
from pydantic import Field, JsonValue

from semfp.records import Record

PLACEHOLDER = re.compile(r"\{\{([\w:.\-]+)\}\}")
PROMPT = "{{prompt}}"
# httpx's own name: one that said "semfp" would tell a suspect which requests to treat specially.
_COMMON_HEADERS = {"user-agent": f"python-httpx/{httpx.__version__}", "accept": "*/*"}
Location = tuple[str | int, ...]


class RequestTemplate(Record):
    method: Literal["GET", "POST", "PUT"] = "POST"
    url: str  # Without its query.
    query: dict[str, JsonValue] = Field(default_factory=dict)
    headers: dict[str, JsonValue] = Field(default_factory=dict)  # With lower-case names.
    body: JsonValue = None
    encoding: Literal["json", "form"] = "json"

    def request(self, values: Mapping[str, object]) -> httpx.Request:
        """Values enter the parsed structure, once, so a prompt is never read as anything else."""
        body = _filled(self.body, values)
        headers = _COMMON_HEADERS | _filled(self.headers, values)
        return httpx.Request(
            self.method,
            self.url,
            params=_filled(self.query, values),
            headers={name: str(each) for name, each in headers.items()},
            json=body if self.encoding == "json" else None,
            data=body if self.encoding == "form" else None,
        )

    def placeholders(self) -> set[str]:
        return set(PLACEHOLDER.findall(self.stored()))

    def has(self, field: str) -> bool:
        return any(field in location for location, _ in leaves(self.body))

    def renaming(self, field: str, to: str | None) -> Self:
        """With a field of the body renamed, or dropped, at any depth."""

        def change(tree: JsonValue) -> JsonValue:
            if not isinstance(tree, dict):
                return tree
            names = {name: to if name == field else name for name in tree}
            return {new: change(tree[old]) for old, new in names.items() if new is not None}

        return self.model_copy(update={"body": change(self.body)})


def leaves(tree: Any, location: Location = ()) -> Iterator[tuple[Location, Any]]:
    if isinstance(tree, dict | list):
        for step, branch in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from leaves(branch, (*location, step))
    else:
        yield location, tree


def map_leaves(tree: Any, change: Callable[[Location, Any], Any], location: Location = ()) -> Any:
    if isinstance(tree, dict):
        return {key: map_leaves(each, change, (*location, key)) for key, each in tree.items()}
    if isinstance(tree, list):
        return [map_leaves(each, change, (*location, at)) for at, each in enumerate(tree)]
    return change(location, tree)


def _filled(tree: Any, values: Mapping[str, object]) -> Any:
    def fill(_: Location, leaf: Any) -> Any:
        if not isinstance(leaf, str):
            return leaf
        if whole := PLACEHOLDER.fullmatch(leaf):  # So that a number stays a number.
            return values.get(whole[1], leaf)
        return PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), leaf)

    return map_leaves(tree, fill)
