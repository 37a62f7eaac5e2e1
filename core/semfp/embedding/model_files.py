"""Finding a Hugging Face model folder and its files, without torch."""

from pathlib import Path

from semfp.errors import InputError

# A list of what to take, since a folder may also hold the unmarked weights in other formats.
_COMPANION_FILES = (
    "config.json",
    "generation_config.json",
    "tokenizer*",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.*",
    "vocab.*",
    "merges.txt",
    "LICENSE*",
    "NOTICE*",
)


def find_model(id_or_folder: str) -> Path:
    """The folder itself, or the Hugging Face Hub's copy, downloaded if need be."""
    from huggingface_hub import snapshot_download  # Slow to import.
    from huggingface_hub.errors import HFValidationError

    folder = Path(id_or_folder).expanduser()
    if not folder.is_dir():
        try:
            patterns = [*_COMPANION_FILES, "model*.safetensors", "model.safetensors.index.json"]
            folder = Path(snapshot_download(id_or_folder, allow_patterns=patterns))
        except (OSError, HFValidationError) as error:
            raise InputError(
                f"{id_or_folder!r} is not a folder, and could not be fetched from the Hugging Face "
                f"Hub: {str(error).splitlines()[0]}"
            ) from error
    for needed in ("config.json", "tokenizer.json", "*.safetensors"):
        if not any(folder.glob(needed)):
            raise InputError(f"{id_or_folder} has no {needed} file, so it cannot be fingerprinted.")
    return folder.absolute()


def companion_files(folder: Path) -> list[Path]:
    found = (path for pattern in _COMPANION_FILES for path in folder.glob(pattern))
    return [path for path in found if path.is_file() and path.suffix != ".py"]
