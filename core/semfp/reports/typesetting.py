"""From a template and plain data to a PDF/A file."""

import json
import re
import tempfile
import unicodedata
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import typst

# The fonts that Typst carries have these. The rest need the system's.
BUILT_IN = (
    "\n -~\xa0-\xac\xae-\u017f\u0391-\u03a1\u03a3-\u03c9\u0400-\u045f"
    "\u2010-\u2027\u2070\u2074-\u2079€−≤≥"
)
_OTHER = re.compile(f"[^{BUILT_IN}]")
_JOINERS = "\u200c\u200d"  # Invisible, but emoji and Persian are spelled with them.
_EXCERPT_CHARACTERS = 900
_RETRIES = 2


def typeset(template: str, content: Any) -> bytes:
    """Text reaches the template as data, so nothing that a suspect says is read as markup.

    PDF/A refuses a character that no font has, so such a one is spelled as its Unicode number.
    """
    unusual = set(_OTHER.findall(json.dumps(content, ensure_ascii=False)))
    shown = {each for each in unusual if _is_visible(each)}
    with tempfile.TemporaryDirectory() as folder:
        for name in ("common.typ", template):
            source = files("semfp_resources") / "reports" / name
            Path(folder, name).write_bytes(source.read_bytes())
        for attempt in range(_RETRIES + 1):
            Path(folder, "content.json").write_text(json.dumps(_spelled(content, shown)))
            try:
                return typst.compile(
                    Path(folder, template), pdf_standards="a-3b", ignore_system_fonts=not shown
                )
            except typst.TypstError as error:
                if not shown:
                    raise
                lacking = shown & set(error.diagnostic) if attempt < _RETRIES - 1 else set()
                shown = shown - lacking if lacking else set()
    raise AssertionError("The last attempt has no unusual character left.")


def excerpt(text: str) -> dict[str, object]:
    """For the templates' `said`."""
    text = re.sub(r"\n\s*\n", "\n", text.strip()) or "(empty)"
    if len(text) > _EXCERPT_CHARACTERS:
        text = f"{text[:_EXCERPT_CHARACTERS]} […]"
    directions = (unicodedata.bidirectional(each) for each in text)
    first = next((each for each in directions if each in ("L", "R", "AL")), "L")
    return {"text": text, "rtl": first != "L"}


def _is_visible(character: str) -> bool:
    """Controls could reorder or hide the words around them."""
    return character in _JOINERS or unicodedata.category(character)[0] != "C"


def _spelled(content: Any, shown: set[str]) -> Any:
    def spell(text: str) -> str:
        text = re.sub(r"[^\S\n]", " ", text)
        return _OTHER.sub(lambda c: c[0] if c[0] in shown else f"[U+{ord(c[0]):04X}]", text)

    return _map_text(content, spell)


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _map_text(each, change) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_map_text(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
