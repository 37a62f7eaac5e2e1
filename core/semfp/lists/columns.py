"""Which field holds the prompt and which the reply, by the names that people give them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

from semfp.errors import InputError

Column = Literal["prompt", "response"]
# A row is a prompt and a reply. Whichever the file lacks is empty.
Row = tuple[str, str]

# Earlier names win: a file with "prompt" and "input" means the first.
_NAMES: dict[Column, tuple[str, ...]] = {
    "prompt": ("prompt", "question", "instruction", "query", "input"),
    "response": (
        "response",
        "completion",
        "reply",
        "replie",
        "answer",
        "reponse",
        "output",
        "text",
    ),
}


def find_columns(names: Iterable[str], where: str) -> dict[Column, int]:
    """Letter case, accents, spaces and a plural do not matter."""
    plain = [_plain(name) for name in names]
    found: dict[Column, int] = {}
    for column, known in _NAMES.items():
        if name := next((each for each in known if each in plain), None):
            if plain.count(name) > 1:
                raise InputError(f"{where} has two columns named {name!r}. Keep one.")
            found[column] = plain.index(name)
    return found


def row_from(cells: list[str], columns: dict[Column, int]) -> Row:
    prompt, response = (
        cells[columns[column]] if columns.get(column, len(cells)) < len(cells) else ""
        for column in _NAMES
    )
    return prompt, response


def _plain(name: str) -> str:
    letters = re.sub(r"[\W_\u0300-\u036f]", "", unicodedata.normalize("NFKD", name[:40]))
    return letters.casefold().removesuffix("s")
