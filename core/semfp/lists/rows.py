"""Any list that a user brings, as rows of a prompt and a reply."""

import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from semfp.errors import InputError
from semfp.lists.columns import Column, Row, row_from
from semfp.lists.files import MAX_ROWS, decoded, is_workbook, read_bytes, sheets
from semfp.lists.json_rows import json_rows, unfenced
from semfp.lists.table_rows import delimited_rows, sheet_rows
from semfp.records import well_formed

_JSON = re.compile(r'\s*+[\[{][\[{\s]*+"')
_RULE = re.compile(r"^[ \t]*(?:-{3,}|={3,})[ \t]*$", re.MULTILINE)
# How Excel writes a cell to a text file, if it holds a quotation mark, a comma or a line break.
_LINE = re.compile(r'^(?:"((?:[^"]|"")*+)"\t*$|(.*))', re.MULTILINE)


def read_rows(path: Path, needed: Column) -> list[Row]:
    """Rows with no text at all are skipped."""
    rows = (row for row in _parse(path, needed) if "".join(row).strip())
    kept = [(well_formed(p), well_formed(r)) for p, r in islice(rows, MAX_ROWS + 1)]
    if len(kept) > MAX_ROWS:
        raise InputError(f"{path.name} has more than {MAX_ROWS:,} rows.")
    return kept


def _parse(path: Path, needed: Column) -> Iterable[Row]:
    content, name, suffix = read_bytes(path), path.name, path.suffix.lower()
    if is_workbook(content):
        return sheet_rows(sheets(content, name), name, needed)
    text = unfenced(decoded(content, name))
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(text):
        return json_rows(text, name, needed)
    rows = delimited_rows(text, name, needed, needs_header=suffix not in (".csv", ".tsv"))
    if rows is not None:
        return rows
    if _RULE.search(text):
        texts = _RULE.split(text)
    else:
        texts = [quoted.replace('""', '"') or plain for quoted, plain in _LINE.findall(text)]
    return (row_from([each.strip()], {needed: 0}) for each in texts)
