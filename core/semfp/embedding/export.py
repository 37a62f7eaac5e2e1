"""The job that turns a model folder into a GGUF file."""

import tempfile
from pathlib import Path

from semfp.child import Child
from semfp.control import Control
from semfp.errors import InputError
from semfp.events import Exported, Job, Progress
from semfp.files import prepare_output

QUANTISATIONS = (
    *("F16", "Q8_0", "Q6_K", "Q5_K_M", "Q5_K_S", "Q5_1", "Q5_0"),
    *("Q4_K_M", "Q4_K_S", "Q4_1", "Q4_0", "Q3_K_L", "Q3_K_M", "Q3_K_S", "Q2_K"),
)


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
    with (
        tempfile.TemporaryDirectory(dir=out.parent, prefix=".semfp-") as scratch,
        Child(
            target, folder, quantisation, Path(scratch), checkout, control=control or Control()
        ) as child,
    ):
        while not isinstance(event := next(child), Exported):
            yield event
        event.path.replace(out)
    return Exported(out, quantisation, event.bits_per_weight)
