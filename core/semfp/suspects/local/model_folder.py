"""A Hugging Face folder as a suspect: a whole model, or a LoRA adapter on one.

Nothing in it is ever executed. transformers runs in a child process.
"""

import json
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from semfp.child import Child, ChildCrashedError
from semfp.control import Control
from semfp.errors import InputError, SuspectError
from semfp.events import Progress
from semfp.suspects.interface import Query, Reply, SuspectRecord
from semfp.suspects.local.hashing import identify
from semfp.watermark.profile import RequestSettings

_WORKER = "semfp.suspects.local.folder_sampler"
_MAX_CONFIG_BYTES = 10_000_000


class ModelFolder:
    def __init__(self, path: Path, base: Path | None = None, *, label: str | None = None) -> None:
        """`base` is the model under an adapter, if it is not where the adapter says."""
        self.path = path.expanduser().absolute()
        self._base = base.expanduser().absolute() if base else None
        self._label = label or self.path.name

    def describe(self, control: Control) -> SuspectRecord:
        model, adapter = self._folders()
        weights = [path for folder in (adapter, model) if folder for path in _weights(folder)]
        size = sum(path.stat().st_size for path in weights)
        try:
            with Child(f"{_WORKER}:inspect", model, adapter, size, control=control) as child:
                details = next(child)
        except (ChildCrashedError, SuspectError) as error:
            raise InputError(f"{self.path.name} cannot be used. {error}") from error
        identity, hashes = identify(weights, control)
        return SuspectRecord(
            kind="folder",
            identity=identity,
            label=self._label,
            location=str(self.path),
            details=hashes | details | ({"Adapter on": str(model)} if adapter else {}),
            reopen_with=str(model) if adapter else "",
        )

    def answer(
        self, queries: Sequence[Query], settings: RequestSettings, control: Control
    ) -> Generator[Reply | Progress]:
        yield Progress("Loading the model")
        arguments = (*self._folders(), queries, settings)
        try:
            with Child(f"{_WORKER}:sample_replies", *arguments, control=control) as child:
                yield from child
        except ChildCrashedError as crash:
            raise SuspectError(f"{self.path.name} could not be run. {crash}") from crash

    def _folders(self) -> tuple[Path, Path | None]:
        """The model, and any adapter."""
        if not (self.path / "adapter_config.json").exists():
            if self._base:
                raise InputError(f"{self.path} holds no adapter, so it takes no base model.")
            return _whole_model(self.path), None
        settings = _settings(self.path / "adapter_config.json")
        # PEFT would import whichever module "megatron_core" names.
        if settings.get("peft_type") != "LORA" or settings.get("megatron_config"):
            raise InputError(f"The adapter in {self.path} is not a plain LoRA adapter.")
        base = self._base or _already_here(str(settings.get("base_model_name_or_path")))
        return _whole_model(base), self.path


def _whole_model(folder: Path) -> Path:
    if not (folder / "config.json").is_file() or (folder / "adapter_config.json").exists():
        raise InputError(f"{folder} is not a model folder: it needs a config.json, and no adapter.")
    _settings(folder / "config.json")
    return folder


def _weights(folder: Path) -> list[Path]:
    if found := sorted(folder.glob("*.safetensors")):
        return found
    raise InputError(
        f"{folder} has no .safetensors files. Weights in .bin or .pt files are never opened, "
        "because they can run code."
    )


def _settings(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            return dict(json.loads(file.read(_MAX_CONFIG_BYTES)))
    except (OSError, ValueError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged: it is not a JSON object.") from None


def _already_here(name: str) -> Path:
    """A suspect's file names this model, so it is looked for but never downloaded."""
    from huggingface_hub import try_to_load_from_cache

    if not name.startswith(("//", "\\\\")) and Path(name).is_absolute() and Path(name).is_dir():
        return Path(name)
    with suppress(ValueError):
        if isinstance(config := try_to_load_from_cache(name, "config.json"), str):
            return Path(config).parent
    raise InputError(
        f"This is an adapter for {name!r:.200}, which is not on this computer. Name the folder "
        "of that base model."
    )
