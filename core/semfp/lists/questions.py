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
    if isinstance(answer, str) and _tidy(answer) in choices:
        answer = choices.index(_tidy(answer))
    elif isinstance(answer, str) and _tidy(answer).lower() in list(ascii_lowercase):
        answer = ascii_lowercase.index(_tidy(answer).lower())
    if type(answer) is not int or not 0 <= answer < len(choices):
        raise InputError(
            f'{where} needs an "answer": one of the choices, its letter, or its place from 0.'
        )
    return Question(_tidy(question), choices, answer)


def _tidy(value: object) -> str:
    return normalised(well_formed(str(value))).strip()
