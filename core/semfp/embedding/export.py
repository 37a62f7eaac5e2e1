"""The job that turns a model folder into a GGUF file."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from semfp.child import in_child
from semfp.control import Control
from semfp.errors import InputError
from semfp.events import Job, Progress
from semfp.files import prepare_output

QUANTISATIONS = (
    *("F16", "Q8_0", "Q6_K", "Q5_K_M", "Q5_K_S", "Q5_1", "Q5_0"),
    *("Q4_K_M", "Q4_K_S", "Q4_1", "Q4_0", "Q3_K_L", "Q3_K_M", "Q3_K_S", "Q2_K"),
)


@dataclass(frozen=True)
class Exported:
    path: Path
    quantisation: str
    bits_per_weight: float

    def describe(self) -> str:
        return f"Wrote {self.path}: {self.quantisation}, {self.bits_per_weight:.2f} bits a weight."


class UnsupportedFamilyError(InputError):
    """Only llama.cpp's own converter can write this model."""

    def __str__(self) -> str:
        return f"{self.args[0]} Name a llama.cpp checkout, and its converter will be used."


def export_gguf(
    folder: Path,
    quantisation: str,
    out: Path,
    control: Control | None = None,
    *,
    overwrite: bool = False,
    llama_cpp: Path | str | None = None,
) -> Job[Exported]:
    """Convert and quantise. `out` appears only once it is whole.

    `llama_cpp` is a checkout, whose converter is then used in place of semfp's own.
    """
    quantisation = quantisation.strip().upper()
    if quantisation not in QUANTISATIONS:
        raise InputError(
            f"There is no quantisation {quantisation!r}. Choose from: {', '.join(QUANTISATIONS)}."
        )
    folder = folder.expanduser().absolute()
    for needed in ("config.json", "tokenizer.json"):
        if not (folder / needed).is_file():
            raise InputError(f"{folder} is not a model folder: it has no {needed}.")
    out = prepare_output(out, overwrite=overwrite)
    yield Progress("Converting to GGUF")
    target = "semfp.embedding.gguf_writer:write_gguf"
    checkout = Path(llama_cpp).expanduser().absolute() if llama_cpp else None
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".semfp-") as scratch:
        written, bits_per_weight = yield from in_child(
            target, folder, quantisation, Path(scratch), checkout, control=control
        )
        written.replace(out)
    return Exported(out, quantisation, bits_per_weight)
