"""An embedding job as it is stored, so that it can be resumed or run elsewhere."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field

from semfp.domains import Domain
from semfp.embedding.recipe import Recipe
from semfp.records import OutsideText, Record
from semfp.workspace.entities import FingerprintId, Name


class Mark(Record):
    """A fingerprint that is yet to be made."""

    name: Name
    id: FingerprintId


class Copy(Record):
    recipient: OutsideText
    marks: list[Mark]  # One for each domain.


class Order(Record):
    name: Name
    key: str
    model: OutsideText
    out: OutsideText
    domains: Annotated[list[Domain], Field(min_length=1)]
    copies: Annotated[list[Copy], Field(min_length=1)]
    recipe: Recipe
    grows_pool: bool  # From the unmarked model, for each domain that has no private prompts yet.
    llama_cpp: OutsideText

    @property
    def work(self) -> Path:
        """Beside the result, where there is room for a model. It is deleted when the job ends."""
        out = Path(self.out)
        return out.with_name(f".{out.name}.semfp-{self.copies[0].marks[0].id[:8]}")

    @property
    def has_begun(self) -> bool:
        return any(self.work.glob("lessons/*.safetensors"))

    def folder_for(self, copy: Copy) -> Path:
        return Path(self.out, slug(copy.recipient)) if len(self.copies) > 1 else Path(self.out)


def slug(text: str) -> str:
    return "-".join(re.findall(r"\w+", text.casefold()))
