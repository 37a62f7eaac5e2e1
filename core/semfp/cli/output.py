"""Printing text that may have come from anyone."""

import re
import sys

# A suspect's text must not be able to drive the terminal.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(text: str, *, to_stderr: bool = False) -> None:
    print(_CONTROL_CHARACTERS.sub(" ", text), file=sys.stderr if to_stderr else None, flush=True)
