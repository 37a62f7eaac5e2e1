"""Rows from a sheet or from delimited text, whatever the separator and wherever the header."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import islice

from semfp.errors import InputError
from semfp.lists.columns import Column, Row, find_columns, row_from
from semfp.lists.files import MAX_FILE_BYTES

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_ROWS = 30

csv.field_size_limit(MAX_FILE_BYTES)


@dataclass(frozen=True)
class _Header:
    position: int
    cells: list[str]
    columns: dict[Column, int]


def sheet_rows(sheets: dict[str, list[list[str]]], name: str, needed: Column) -> list[Row]:
    used = {title: rows for title, rows in sheets.items() if any(map(_has_text, rows))}
    headed = {t: header for t, rows in used.items() if (header := _header(rows, name, needed))}
    if len(headed) > 1:
        raise InputError(f"{name} has several sheets of {needed}s: {', '.join(headed)}. Keep one.")
    for title, header in headed.items():
        return _below(header, used[title])
    rows = [row for sheet in used.values() for row in sheet]
    if len(used) > 1 or (found := _single_column(rows, needed)) is None:
        raise _no_header(name, needed)
    return found


def delimited_rows(text: str, name: str, needed: Column, *, needs_header: bool) -> list[Row] | None:
    """None if the text has no header and one is needed."""
    headers = {s: _header(_split(text, s), name, needed) for s in _SEPARATORS}
    widest = max((len(header.cells) for header in headers.values() if header), default=0)
    problem = _no_header(name, needed)
    for separator, header in headers.items():
        if header and len(header.cells) == widest:
            rows = _split_strictly(text, separator)
            if rows is not None and not (overflow := _overflow(header, rows, name)):
                return _below(header, rows)
            problem = _unclosed(name) if rows is None else overflow or problem
    if not widest:
        if needs_header:
            return None
        # One column. Excel quotes only cells that hold its separator, which varies by country.
        readings = [
            rows for each in _SEPARATORS if (rows := _split_strictly(text, each)) is not None
        ]
        for rows in [] if any(map(_is_grid, readings)) else readings[:2]:
            if (found := _single_column(rows, needed)) is not None:
                return found
    raise problem


def _split(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True)


def _split_strictly(text: str, separator: str) -> list[list[str]] | None:
    """None if a quotation is left open, which would swallow the rows after it."""
    rows = list(_split(f"{text}\n\0", separator))
    return rows[:-1] if rows[-1] == ["\0"] else None


def _header(rows: Iterable[list[str]], name: str, needed: Column) -> _Header | None:
    """A title such as "Prompts" may stand above the header, so the widest candidate wins."""
    filled = ((at, row) for at, row in enumerate(rows) if _has_text(row))
    candidates = [
        _Header(position, row, columns)
        for position, row in islice(filled, _HEADER_WITHIN_ROWS)
        if needed in (columns := find_columns(row, name))
    ]
    return max(candidates, key=lambda each: sum(map(bool, each.cells)), default=None)


def _overflow(header: _Header, rows: list[list[str]], name: str) -> InputError | None:
    for number, row in enumerate(rows[header.position :], header.position + 1):
        if _has_text(row[len(header.cells) :]):
            return InputError(
                f"Row {number} of {name} has more cells than its header. Put quotation marks "
                "around text that holds the separator."
            )
    return None


def _below(header: _Header, rows: list[list[str]]) -> list[Row]:
    # Files that were joined repeat the header.
    body = (row for row in rows[header.position + 1 :] if row != header.cells)
    return [row_from(row, header.columns) for row in body]


def _single_column(rows: list[list[str]], needed: Column) -> list[Row] | None:
    used = {position for row in rows for position, cell in enumerate(row) if cell.strip()}
    return (
        [row_from(row, {needed: min(used, default=0)}) for row in rows] if len(used) < 2 else None
    )


def _is_grid(rows: list[list[str]]) -> bool:
    filled = list(filter(_has_text, rows))
    is_even = len(filled) > 1 and len(set(map(len, filled))) == 1
    return is_even and _single_column(filled, "prompt") is None


def _has_text(row: list[str]) -> bool:
    return any(map(str.strip, row))


def _no_header(name: str, needed: Column) -> InputError:
    return InputError(
        f'{name} has several columns, and none is headed "{needed}". Add that header.'
    )


def _unclosed(name: str) -> InputError:
    return InputError(f"{name} has a quotation mark that is never closed.")
