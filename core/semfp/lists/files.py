"""Opening a list as text or as a workbook, within limits."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

from semfp.errors import InputError
from semfp.files import read_at_most

MAX_FILE_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 300_000_000
MAX_ROWS = 200_000
MAX_COLUMNS = 200
_EXCEL_ROWS = 2**20
_ZIP = b"PK\3\4"
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"%PDF": "a PDF",
    b"{\\rt": "rich text",
}


def read_bytes(path: Path) -> bytes:
    content = read_at_most(path, MAX_FILE_BYTES)
    if kind := _UNREADABLE.get(content[:4]):
        raise InputError(f"{path.name} is {kind}. Save it as .xlsx, CSV or plain text.")
    return content


def is_workbook(content: bytes) -> bool:
    return content.startswith(_ZIP)


def decoded(content: bytes, name: str) -> str:
    from bs4.dammit import UnicodeDammit  # Slow to import, and most audits read no list.

    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{name} is not text: it holds NUL characters. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    return decoded(read_bytes(path), path.name)


def sheets(content: bytes, name: str) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet, by its title."""
    import openpyxl

    try:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{name} unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB.")
        with warnings.catch_warnings(action="ignore"):  # About styles and other things unread.
            book = openpyxl.load_workbook(BytesIO(content), read_only=True, data_only=True)
            with closing(book):
                visible = (each for each in book.worksheets if each.sheet_state == "visible")
                return {sheet.title: list(_rows(sheet)) for sheet in visible}
    except InputError:
        raise
    except Exception as error:  # A damaged workbook can make its parsers raise anything.
        raise InputError(f"{name} is not a readable .xlsx workbook.") from error


def _rows(sheet: Any) -> Iterator[list[str]]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some programs record them wrongly.
    for row in islice(sheet.iter_rows(values_only=True), _EXCEL_ROWS):
        cells = ("" if cell is None else unescape(str(cell)) for cell in row[:MAX_COLUMNS])
        yield [cell.replace("\r\n", "\n") for cell in cells]
