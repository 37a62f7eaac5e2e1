"""Rows from JSON and JSON Lines: objects, chat messages, strings, or a list for each field."""

import json
import re
from collections.abc import Iterator
from typing import Any

from semfp.errors import InputError
from semfp.lists.columns import Column, Row, find_columns, row_from

_GAP = re.compile(r"[\s,\ufeff]*")
_FENCED = re.compile(r"```\w*(\n.*)\n```", re.DOTALL)
_MAX_DEPTH = 4


def unfenced(text: str) -> str:
    """Without the Markdown fence that it has if it was copied from a chat."""
    return fenced[1] if (fenced := _FENCED.fullmatch(text.strip())) else text


def json_rows(text: str, name: str, needed: Column) -> Iterator[Row]:
    for value, where in json_values(text, name):
        yield from object_rows(value, where, needed)


def json_values(text: str, name: str) -> Iterator[tuple[Any, str]]:
    """Each with its place. They may follow one another in any layout, which covers both formats."""
    decoder, position, line = json.JSONDecoder(strict=False), 0, 1
    while (start := _GAP.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", position, start)
        try:
            value, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            broken = max(line, getattr(error, "lineno", 0)) if text[start] == "[" else line
            raise InputError(f"Line {broken} of {name} is not valid JSON.") from None
        yield value, f"Line {line} of {name}"
        line += text.count("\n", start, position)


def object_rows(value: Any, where: str, needed: Column, depth: int = 0) -> Iterator[Row]:
    if isinstance(value, str):
        yield row_from([value], {needed: 0})
    elif isinstance(value, list) and depth < _MAX_DEPTH:
        if _is_chat(value):
            yield from _chat_rows(value, where, needed)
        else:
            for number, item in enumerate(value, 1):
                yield from object_rows(item, f"{where} (item {number})", needed, depth + 1)
    elif isinstance(value, dict) and needed in (columns := find_columns(value, where)):
        values = list(value.values())
        kept = {column: at for column, at in columns.items() if column in (needed, "prompt")}
        yield from _field_rows({column: values[at] for column, at in kept.items()}, where)
    elif isinstance(value, dict) and len(lists := _lists_of_objects(value)) == 1:
        yield from object_rows(lists[0], where, needed, depth + 1)  # As in {"data": […]}.
    elif value != {}:
        raise InputError(f'{where} has no text in a "{needed}" field.')


def _field_rows(fields: dict[Column, Any], where: str) -> Iterator[Row]:
    """A field may hold one text, or a list of them."""
    lengths = {len(each) for each in fields.values() if isinstance(each, list)}
    if len(lengths) > 1:
        raise InputError(f"{where} has different numbers of prompts and replies.")
    columns = {column: at for at, column in enumerate(fields)}
    for index in range(lengths.pop() if lengths else 1):
        cells = (each[index] if isinstance(each, list) else each for each in fields.values())
        yield row_from([_text(cell, where) for cell in cells], columns)


def _chat_rows(messages: list[Any], where: str, needed: Column) -> Iterator[Row]:
    prompt = ""
    for message in messages:
        if message["role"] == "user":
            prompt = _text(message.get("content"), where)
            if needed == "prompt":
                yield prompt, ""
        elif message["role"] == "assistant" and needed == "response":
            yield prompt, _text(message.get("content"), where)


def _is_chat(items: list[Any]) -> bool:
    return all(isinstance(item, dict) and "role" in item and "content" in item for item in items)


def _lists_of_objects(value: dict[str, Any]) -> list[Any]:
    return [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]


def _text(value: Any, where: str) -> str:
    if isinstance(value, dict | list):
        raise InputError(f"{where} has a structure where text belongs.")
    return "" if value is None else str(value)
