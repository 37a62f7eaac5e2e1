"""Prompt lists that an operator brings."""

from pathlib import Path

from semfp.errors import InputError
from semfp.lists.files import MAX_ROWS
from semfp.lists.rows import read_rows
from semfp.records import well_formed

MAX_PROMPT_CHARACTERS = 20_000


def read_prompts(path: Path) -> list[str]:
    return check_prompts([prompt for prompt, _ in read_rows(path, "prompt")])


def check_prompts(prompts: list[str]) -> list[str]:
    cleaned = [well_formed(prompt.strip()) for prompt in prompts if prompt.strip()]
    if not cleaned:
        raise InputError("The list of prompts is empty.")
    if len(cleaned) > MAX_ROWS:
        raise InputError(f"There are more than {MAX_ROWS:,} prompts.")
    for number, prompt in enumerate(cleaned, 1):
        if len(prompt) > MAX_PROMPT_CHARACTERS:
            raise InputError(
                f"Prompt {number} is longer than {MAX_PROMPT_CHARACTERS:,} characters."
            )
    return cleaned
