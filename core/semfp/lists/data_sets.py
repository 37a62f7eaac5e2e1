"""Rows from a Hugging Face data set."""

from itertools import islice

from semfp.errors import InputError
from semfp.lists.columns import Row
from semfp.lists.files import MAX_ROWS
from semfp.lists.json_rows import object_rows
from semfp.records import well_formed


def data_set_rows(name: str, most: int) -> list[Row]:
    """The first rows of its training split. It is streamed, and none of its code is run."""
    import datasets  # Slow to import.

    if not 1 <= most <= MAX_ROWS:
        raise InputError(f"The number of rows must be from 1 to {MAX_ROWS:,}.")
    path, colon, configuration = name.rpartition(":")
    if not colon or "/" in configuration or "\\" in configuration:  # Such as C:\data.
        path, configuration = name, ""
    try:
        splits = datasets.load_dataset(path, configuration or None, streaming=True)
        items = list(islice(splits.get("train") or next(iter(splits.values())), most))
    except Exception as error:  # Its many loaders can raise anything.
        raise InputError(f"The data set {name!r} cannot be read: {error!s:.300}") from error
    try:
        rows = list(object_rows(items, f"The data set {name!r}", "response"))
    except InputError:
        rows = list(object_rows(items, f"The data set {name!r}", "prompt"))
    return [(well_formed(p), well_formed(r)) for p, r in rows if (p + r).strip()]
