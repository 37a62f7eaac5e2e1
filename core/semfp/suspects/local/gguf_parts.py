"""A GGUF model on disk, which may be split over several files."""

import re
from collections.abc import Iterable
from pathlib import Path

from semfp.errors import InputError

_SPLIT = re.compile(r"(.*)-\d{5}-of-(\d{5})(\.gguf)", re.IGNORECASE)


def parts_of(path: Path) -> list[Path]:
    """From any one of them. llama.cpp must be given the first."""
    split = _SPLIT.fullmatch(path.name)
    if not split or not int(split[2]):
        return [path]
    stem, count, suffix = split.groups()
    return [path.with_name(f"{stem}-{n:05}-of-{count}{suffix}") for n in range(1, int(count) + 1)]


def require_gguf(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a GGUF file.")
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if magic != b"GGUF":
        raise InputError(f"{path.name} is not a GGUF file.")


def first_parts(files: Iterable[Path]) -> list[Path]:
    """One for each model, so that a split one counts once."""
    return sorted({parts_of(each)[0] for each in files})


def gguf_files_in(*places: Path) -> list[Path]:
    """Each place is a file or a folder. Sub-folders are not searched."""
    files = []
    for place in (each.expanduser() for each in places):
        inside = (each for each in place.glob("[!.]*") if each.suffix.lower() == ".gguf")
        files += list(inside) if place.is_dir() else [place]
    return first_parts(files)
