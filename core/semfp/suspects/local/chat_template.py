"""Running a suspect's chat template, which is a program in Jinja's sandbox."""

from collections.abc import Callable

from semfp.errors import SuspectError
from semfp.worker import time_limit

TIME_LIMIT_S = 5
MAX_CHARACTERS = 200_000

Render = Callable[[list[dict[str, str]]], str]


def opening(source: str, render: Render, prompt: str, system: str = "") -> str:
    """The text that the model continues. For a child process only, which lateness ends."""
    first = [{"role": "system", "content": system}] if system else []
    try:
        with time_limit(TIME_LIMIT_S, "The model's chat template"):
            text = render([*first, {"role": "user", "content": prompt}])
    except Exception as error:  # A template can raise anything.
        raise SuspectError(f"The model's chat template failed: {error!r:.300}") from error
    if len(text) > MAX_CHARACTERS:
        raise SuspectError(f"The model's chat template wrote over {MAX_CHARACTERS:,} characters.")
    if not thinks(source) or text.rstrip().endswith("</think>"):
        return text
    # Reasoning is never scored, and would use up the reply's tokens, so it is closed unwritten.
    return text + ("" if text.rstrip().endswith("<think>") else "<think>\n") + "\n</think>\n\n"


def thinks(source: str) -> bool:
    return "</think>" in source


def prompt_format(source: str) -> str:
    if not source:
        return "plain completion (the model has no chat template)"
    return "the model's own chat template" + (", with thinking skipped" if thinks(source) else "")
