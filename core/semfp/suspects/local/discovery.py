"""The models that Ollama, LM Studio and the Hugging Face cache already hold."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from semfp.suspects.interface import Suspect
from semfp.suspects.local.gguf_file import GgufFile
from semfp.suspects.local.gguf_parts import first_parts
from semfp.suspects.local.model_folder import ModelFolder
from semfp.suspects.local.serving import AS_ASKED, Serving

_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError)
_OLLAMA_SERVICE = Path("/usr/share/ollama/.ollama/models")


@dataclass(frozen=True, order=True)
class FoundModel:
    source: str
    name: str
    path: Path  # A GGUF file or a folder.


def find_models() -> list[FoundModel]:
    return sorted({*_in_ollama(), *_in_lm_studio(), *_in_hugging_face_cache()})


def local_suspect(path: Path, base: Path | None = None, serving: Serving = AS_ASKED) -> Suspect:
    """A file or a folder, under the name that its owner knows it by."""
    path = path.expanduser().absolute()
    found = find_models() if re.search("[0-9a-f]{40}", path.name) else []  # As caches name things.
    label = next((each.name for each in found if each.path == path), None)
    return (
        ModelFolder(path, base, label=label)
        if path.is_dir()
        else GgufFile(path, label=label, serving=serving)
    )


def _in_ollama() -> Iterator[FoundModel]:
    chosen = os.environ.get("OLLAMA_MODELS")
    for root in [Path(chosen)] if chosen else [Path.home() / ".ollama/models", _OLLAMA_SERVICE]:
        for manifest in _glob(root, "manifests/*/*/*/*"):
            *_, namespace, model, tag = manifest.parts
            name = f"{namespace}/{model}:{tag}".removeprefix("library/")
            with suppress(*_UNREADABLE):
                for layer in json.loads(manifest.read_bytes())["layers"]:
                    blob = root / "blobs" / re.sub(r"\W", "-", layer["digest"])
                    if layer["mediaType"] == "application/vnd.ollama.image.model" and blob.exists():
                        yield FoundModel("Ollama", name, blob)


def _in_lm_studio() -> Iterator[FoundModel]:
    for home in (Path.home() / ".lmstudio", Path.home() / ".cache/lm-studio"):
        root = home / "models"
        with suppress(*_UNREADABLE):
            root = Path(json.loads((home / "settings.json").read_bytes())["downloadsFolder"])
        for path in _gguf_files(root):
            yield FoundModel("LM Studio", path.name, path)


def _in_hugging_face_cache() -> Iterator[FoundModel]:
    from huggingface_hub import constants

    for snapshot in _glob(Path(constants.HF_HUB_CACHE), "models--*/snapshots/*"):
        name = snapshot.parent.parent.name.removeprefix("models--").replace("--", "/")
        for path in _gguf_files(snapshot):
            yield FoundModel("Hugging Face", f"{name}/{path.name}", path)
        if _glob(snapshot, "*.safetensors") and _writes_text(snapshot):
            yield FoundModel("Hugging Face", name, snapshot)


def _writes_text(folder: Path) -> bool:
    with suppress(*_UNREADABLE):
        (architecture, *_) = json.loads((folder / "config.json").read_bytes())["architectures"]
        return bool(architecture.endswith(("ForCausalLM", "LMHeadModel")))
    return (folder / "adapter_config.json").exists()


def _gguf_files(root: Path) -> list[Path]:
    """Those named mmproj are image encoders."""
    return first_parts(p for p in _glob(root, "**/*.gguf") if not p.name.startswith("mmproj"))


def _glob(root: Path, pattern: str) -> list[Path]:
    with suppress(OSError):  # It may belong to another user.
        return list(root.glob(pattern))
    return []
