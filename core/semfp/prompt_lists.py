"""Prompt lists that an operator brings."""

import json
from pathlib import Path

from semfp.errors import InputError
from semfp.records import well_formed

MAX_FILE_BYTES = 100_000_000
MAX_PROMPTS = 200_000
MAX_PROMPT_CHARACTERS = 20_000


def read_prompts(path: Path) -> list[str]:
    """One prompt a line, or JSON Lines whose objects have a `prompt`. Blank lines are skipped."""
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".xls", ".docx", ".json"):
        raise InputError(
            f"{path.name} is a {path.suffix} file. Save the prompts as plain text, one a line."
        )
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{path.name} is larger than {MAX_FILE_BYTES // 10**6} MB.")
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path.name} is not UTF-8 text. Save it again with the encoding UTF-8.")
    # Not splitlines(), which also splits at characters that a JSON string may hold.
    lines = [line.strip() for line in text.replace("\r\n", "\n").replace("\r", "\n").split("\n")]
    if path.suffix.lower() == ".jsonl" or next(filter(None, lines), "").startswith('{"'):
        lines = [_prompt_in(line, number, path) for number, line in enumerate(lines, 1) if line]
    return check_prompts(lines)


def check_prompts(prompts: list[str]) -> list[str]:
    cleaned = [well_formed(prompt.strip()) for prompt in prompts if prompt.strip()]
    if not cleaned:
        raise InputError("The list of prompts is empty.")
    if len(cleaned) > MAX_PROMPTS:
        raise InputError(f"There are more than {MAX_PROMPTS:,} prompts.")
    for number, prompt in enumerate(cleaned, 1):
        if len(prompt) > MAX_PROMPT_CHARACTERS:
            raise InputError(
                f"Prompt {number} is longer than {MAX_PROMPT_CHARACTERS:,} characters."
            )
    return cleaned


def _prompt_in(line: str, number: int, path: Path) -> str:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        raise InputError(f"Line {number} of {path.name} is not valid JSON.") from None
    for field, value in row.items() if isinstance(row, dict) else ():
        if field.strip().lower() == "prompt" and isinstance(value, str):
            return value
    raise InputError(f'Line {number} of {path.name} has no text in a "prompt" field.')
