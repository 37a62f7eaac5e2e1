"""Multiple-choice questions, from JSON or JSON Lines."""

from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from semfp.errors import InputError
from semfp.lists.files import MAX_ROWS, read_text
from semfp.lists.json_rows import json_values, unfenced
from semfp.records import well_formed
from semfp.watermark.reading import normalised


@dataclass(frozen=True)
class Question:
    question: str
    choices: list[str]
    answer: int


def read_questions(path: Path) -> list[Question]:
    questions = [
        _question(row, where)
        for value, where in json_values(unfenced(read_text(path)), path.name)
        for row in (value if isinstance(value, list) else [value])
    ]
    if not 1 <= len(questions) <= MAX_ROWS:
        raise InputError(f"{path.name} must hold from 1 to {MAX_ROWS:,} questions.")
    return questions


def _question(row: Any, where: str) -> Question:
    fields = (
        {name.strip().casefold(): v for name, v in row.items()} if isinstance(row, dict) else {}
    )
    question, choices = fields.get("question"), fields.get("choices")
    if not (isinstance(question, str) and isinstance(choices, list) and 2 <= len(choices) <= 26):
        raise InputError(f'{where} needs a "question", and a list of 2 to 26 "choices".')
    choices, answer = [_tidy(each) for each in choices], fields.get("answer")
    given = _tidy(answer).casefold()
    meant = {at for at in range(len(choices)) if given in (f"{at}", f"{at}.0", ascii_lowercase[at])}
    if isinstance(answer, str):
        meant |= {at for at, each in enumerate(choices) if each.casefold() == given}
    if len(meant) != 1:
        raise InputError(
            f'{where} needs an "answer" that names one choice: its text, its letter, or its place '
            "from 0."
        )
    return Question(_tidy(question), choices, meant.pop())


def _tidy(value: object) -> str:
    return normalised(well_formed(str(value))).strip()
